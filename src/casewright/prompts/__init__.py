"""Iterating a prompt against a frozen suite, in a workdir that Prompt Rail can read too."""
