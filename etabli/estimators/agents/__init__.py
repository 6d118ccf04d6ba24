"""Reinforcement learning agents. Each algorithm has one file, to be read from top to bottom."""
