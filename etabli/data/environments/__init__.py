"""Gymnasium environments as data: each row is an episode, with its seed and first observation."""
