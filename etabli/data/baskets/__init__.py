"""Baskets of items, for association rules."""
