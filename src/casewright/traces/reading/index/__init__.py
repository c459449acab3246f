"""Each batch's SQLite index, in the user's cache. It reads only what was appended, and may be deleted at any time."""
