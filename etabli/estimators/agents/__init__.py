"""Agents that learn by acting. Each file is one algorithm, to be read from top to bottom."""
