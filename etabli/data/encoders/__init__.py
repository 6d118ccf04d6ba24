"""The scikit-learn transformers that turn typed rows into a matrix."""
