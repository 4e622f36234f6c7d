"""The planners. Each is an iterator of reports that `run` exhausts."""
