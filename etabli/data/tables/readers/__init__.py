"""Readers that turn a file of any supported format or dialect into named columns of cells."""
