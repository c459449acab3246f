"""The transcripts that coding agents keep: one parser for each agent, which tells a listener what happened."""
