"""What classification and regression share: cross-validation, ensembles and the test."""
