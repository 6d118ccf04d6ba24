"""The registry of metrics, their scorers, confidence intervals and decision thresholds."""
