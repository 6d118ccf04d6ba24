"""Training under a constraint: of fairness, or of privacy."""
