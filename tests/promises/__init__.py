"""Promises that hold across features."""
