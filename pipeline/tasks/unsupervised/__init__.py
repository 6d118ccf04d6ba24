"""What clustering, anomaly detection and reduction share: learning with no target."""
