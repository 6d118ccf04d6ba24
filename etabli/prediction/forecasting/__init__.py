"""Forecasts from a stored model: its newer history, the coming periods, and past origins."""
