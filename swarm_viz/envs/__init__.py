"""Environments: simulators and functions, stepped for a whole swarm at once."""
