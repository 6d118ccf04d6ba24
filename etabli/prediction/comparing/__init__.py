"""The comparison of two models on the same rows, which neither was trained on."""
