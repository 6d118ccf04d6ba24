"""Training under a fairness constraint or with differential privacy."""
