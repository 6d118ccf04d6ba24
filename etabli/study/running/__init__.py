"""Running and checking a study, and detecting the changes that DVC misses."""
