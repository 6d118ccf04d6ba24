"""Predicting several targets at once. Each is tuned and scored as a single target would be."""
