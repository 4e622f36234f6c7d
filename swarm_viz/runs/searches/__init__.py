"""Searches on users' tasks: where they start, and what their result is."""
