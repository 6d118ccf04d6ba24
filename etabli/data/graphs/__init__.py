"""Data in which each row holds a graph, a tree or a molecule."""
