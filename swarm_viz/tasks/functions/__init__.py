"""Objective functions as tasks."""
