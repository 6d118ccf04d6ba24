"""Training agents on several seeds, and showing what they do."""
