"""Whole searches side by side: islands and comparisons."""
