"""The planner for objective functions."""
