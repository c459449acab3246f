"""Repository tasks: their suites, time-safe repositories, and trials of two agents."""
