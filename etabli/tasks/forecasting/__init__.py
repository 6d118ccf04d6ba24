"""Forecasting: predicting the next steps of one time series or of many."""
