"""Interactions of users with items. Only the task `recommendation` reads data in this way."""
