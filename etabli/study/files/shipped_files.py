"""Files of the repository that are also included in the wheel."""

from importlib import resources
from pathlib import Path


def shipped_path(path: Path) -> Path:
    """Return the path of a repository file: the wheel's copy, or else the checkout's own."""
    package = Path(str(resources.files("etabli")))
    copy = package / "study" / "shipped" / path
    return copy if copy.exists() else package.parent / path
