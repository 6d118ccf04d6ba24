"""A study's own settings, stages and pins: writing, editing and upgrading them."""
