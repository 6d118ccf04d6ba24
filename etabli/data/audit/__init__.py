"""The audit: checks for problems in the data that would make the scores misleading."""
