"""Running DVC. No other package imports DVC; the others know only its file formats."""
