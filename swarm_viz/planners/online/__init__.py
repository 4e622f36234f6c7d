"""Planners that look ahead from a root, play, and look again."""
