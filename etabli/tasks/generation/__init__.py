"""Making new rows that pass for real ones."""
