"""The history of a study's results: recording, comparing, listing and restoring them."""
