"""The files that cases come from: their sections, anchors and hashes."""
