"""Choosing cases: filters, draws and saved samples."""
