"""One network, whose nodes are the rows of a table."""
