"""The catalogue of model kinds, and the scikit-learn estimators that are written here."""
