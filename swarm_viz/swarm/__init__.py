"""The algorithm: walkers, their tree, the loop and the wave."""
