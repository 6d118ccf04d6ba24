"""Two models on the same rows, which neither learned from."""
