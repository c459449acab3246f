"""The operations on agent skills."""
