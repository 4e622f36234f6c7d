"""Streams of rows and pictures: the only package that imports streamz."""
