"""Models choose the walkers' actions; critics choose how long to hold them."""
