"""The version check that guards every use of DVC's private functions and files."""

from importlib import metadata

KNOWN_VERSIONS = ("3.67.1", "3.68.0")  # tests/end_to_end/test_faults.py has passed with each


def is_known_dvc() -> bool:
    """Return whether the installed DVC is one of the versions that have been tested."""
    return metadata.version("dvc") in KNOWN_VERSIONS
