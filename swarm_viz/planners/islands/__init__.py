"""Copies of a planner that search apart and trade walkers."""
