"""Unsupervised tasks: clustering, anomaly detection, reduction and association rules."""
