"""The code that applies a trained model to new rows."""
