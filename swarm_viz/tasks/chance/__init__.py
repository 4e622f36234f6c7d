"""Finding the chance in a simulator: what its steps draw, and what its start hides."""
