"""From cells to values: numbers, dates, labels and missing marks, and which a column holds."""
