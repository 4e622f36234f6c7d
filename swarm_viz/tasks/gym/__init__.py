"""Gymnasium envs and their wrappers, with exact snapshots."""
