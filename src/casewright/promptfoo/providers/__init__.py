"""promptfoo's providers, as tables of casewright.toml."""
