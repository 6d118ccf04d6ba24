"""scikit-learn transformers from typed rows to a matrix."""
