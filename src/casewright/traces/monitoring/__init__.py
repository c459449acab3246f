"""Following traffic over time: trends, and alarms."""
