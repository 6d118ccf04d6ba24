"""Several targets at once. Each is chosen for and scored as a lone target is."""
