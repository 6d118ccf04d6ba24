"""One registry of metrics, their scorers, and what is built on them: intervals and thresholds."""
