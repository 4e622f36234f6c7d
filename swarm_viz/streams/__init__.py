"""Turns a planner's reports into streams. The only layer that imports streamz."""
