"""Files of the repository that a wheel carries along."""

from importlib import resources
from pathlib import Path


def shipped(path: Path) -> Path:
    """A checkout has the file itself; a wheel has a copy, made when it was built."""
    package = Path(str(resources.files("etabli")))
    copy = package / "study" / "shipped" / path
    return copy if copy.exists() else package.parent / path
