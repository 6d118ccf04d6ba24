"""The check that every use of DVC's private functions and files stands behind."""

from importlib import metadata

KNOWN_VERSIONS = ("3.67.1", "3.68.0")  # tests/end_to_end/test_faults.py has passed with each


def is_known_dvc() -> bool:
    return metadata.version("dvc") in KNOWN_VERSIONS
