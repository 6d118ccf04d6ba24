"""Neural networks in torch. Torch is imported only when one of them is fitted or used."""
