"""Metrics, and what is built on them: intervals, thresholds, groups and ensemble weights."""
