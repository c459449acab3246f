"""Measuring and improving a judge: pairwise verdicts, audits, examples and tuning."""
