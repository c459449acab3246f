"""Replies that come as events. A module for each maker rebuilds the response that it would have sent whole."""
