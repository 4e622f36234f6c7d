"""The default planner for continuous actions."""
