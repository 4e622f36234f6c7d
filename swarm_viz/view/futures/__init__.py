"""The lines that a search tries, traced through its scene."""
