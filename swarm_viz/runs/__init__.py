"""The result of a search, and the ways to replay, keep and share it."""
