"""Lays plots out and shows them in a notebook, a web page or a file."""
