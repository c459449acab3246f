"""How sources have moved under their cases, and settling that."""
