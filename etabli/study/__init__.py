"""The life of a study: making it, running it, and checking that it reproduces."""
