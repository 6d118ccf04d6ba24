"""Inference of each column's type, and conversion of its cells to typed values."""
