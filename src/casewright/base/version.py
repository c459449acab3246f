"""The release that this is."""

VERSION = "0.3.0"
