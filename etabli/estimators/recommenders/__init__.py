"""Models that score every item for a user, from nothing but that user's history."""
