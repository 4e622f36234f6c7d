"""Showing a search: streams, plots and pages."""
