"""Taking traces in, from files and from a running application."""
