"""Prompts: one hypothesis and one edit at a time, judged by the gate."""
