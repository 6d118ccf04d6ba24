"""Reinforcement learning: training an agent to act in an environment."""
