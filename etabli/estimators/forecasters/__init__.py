"""Estimators that continue series."""
