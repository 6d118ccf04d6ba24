"""Estimators that forecast time series."""
