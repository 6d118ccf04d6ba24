"""The figures that several tasks share."""
