"""The catalogue of kinds, and an estimator bound to its encoder: built, saved and loaded."""
