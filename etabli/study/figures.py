"""A study's figures, for a notebook to show."""

import base64
from dataclasses import dataclass
from pathlib import Path

from etabli.core import layout


@dataclass(frozen=True)
class Figure:
    """One file of metrics/figures/. A notebook shows it inline."""

    path: Path

    def _repr_png_(self) -> bytes | None:
        """Return the file's bytes for a notebook, or None if it is not a PNG."""
        return self.path.read_bytes() if self.path.suffix == ".png" else None

    def _repr_html_(self) -> str | None:
        """Return an HTML tag that embeds the image for a notebook, or None if it is a PNG."""
        if self.path.suffix == ".png":
            return None
        content = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img src="data:image/{self.path.suffix[1:]};base64,{content}">'


def list_figures(study: Path) -> dict[str, Figure]:
    """Return the study's figures by their path in metrics/figures/, without the suffix."""
    folder = study / layout.FIGURES
    files = sorted(folder.rglob("*.*"))
    return {file.relative_to(folder).with_suffix("").as_posix(): Figure(file) for file in files}
