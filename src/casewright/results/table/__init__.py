"""The table of trials, which the workbench, the terminal, reports and scripts all draw."""
