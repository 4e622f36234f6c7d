"""What is searched: games, Gymnasium envs, batched worlds and functions."""
