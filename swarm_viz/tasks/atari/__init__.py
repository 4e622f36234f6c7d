"""Atari 2600 games, with exact snapshots."""
