"""Confining a program: with Landlock on Linux, `sandbox-exec` on macOS, or a wrapper that the user names."""
