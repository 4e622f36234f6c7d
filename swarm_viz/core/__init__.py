"""Per-walker arrays, the maths of balancing and the history tree. Needs NumPy alone."""
