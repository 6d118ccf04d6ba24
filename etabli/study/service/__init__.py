"""A trained study in service: promoting, comparing and monitoring its models."""
