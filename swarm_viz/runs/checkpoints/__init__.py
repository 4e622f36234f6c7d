"""Keeping a search on disk, and going on from it."""
