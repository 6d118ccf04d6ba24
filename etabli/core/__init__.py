"""Helpers that every layer shares: errors, paths, files, pickles and the terminal."""
