"""Coarse work for many cores or machines: island swarms and comparisons."""
