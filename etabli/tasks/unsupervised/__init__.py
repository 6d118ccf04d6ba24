"""Learning with no target: clustering, anomalies, reduction and association rules."""
