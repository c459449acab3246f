"""Finding personal details: by their shape, by their field, as names, and where they are mentioned again."""
