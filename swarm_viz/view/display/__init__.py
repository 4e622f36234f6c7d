"""Putting HoloViews objects on a page and keeping them fresh. It knows nothing of swarms."""
