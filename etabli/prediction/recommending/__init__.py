"""A trained recommender in use: its lists, their comparison, and its server."""
