"""Standard planners to compare swarms with: same interface, same budget, same live view."""
