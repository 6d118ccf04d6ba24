"""From tables to figures, with one module for each family of problems, and the report."""
