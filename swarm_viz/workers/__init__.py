"""A pool of worker processes that survives the loss of a worker."""
