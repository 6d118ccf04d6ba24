"""Learning to act in an environment."""
