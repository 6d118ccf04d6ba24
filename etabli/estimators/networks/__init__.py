"""Torch models. Torch is imported only when one is fitted or used."""
