"""The catalogue of model kinds, and the code that builds, saves and loads fitted models."""
