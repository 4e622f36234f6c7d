"""Simulators: single worlds that can be saved and restored."""
