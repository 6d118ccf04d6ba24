"""The life cycle of a study: creating it, running it, and checking that it reproduces."""
