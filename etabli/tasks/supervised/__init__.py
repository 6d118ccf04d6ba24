"""Predicting a target: classification and regression."""
