"""A prompt's frozen suite of cases, and the registry of its versions."""
