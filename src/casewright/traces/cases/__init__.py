"""From traffic to cases: what the dataset misses, and promoting a trace."""
