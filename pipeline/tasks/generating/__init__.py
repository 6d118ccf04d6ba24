"""Judging synthetic rows against real ones."""
