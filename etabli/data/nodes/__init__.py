"""Data that is a single graph, whose nodes are the rows of a table."""
