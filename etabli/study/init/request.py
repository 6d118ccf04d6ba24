"""The arguments of `init`, and where each of the user's files goes in the study."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core import layout


@dataclass
class Request:
    """The arguments of `init`: the data, the target, the task, the models and other settings."""

    data: list[Path]  # empty for an environment
    target: str | list[str] | None = None
    task: str | None = None
    test: Path | None = None
    kinds: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    is_example: bool = False
    pattern: str | None = None  # the glob that found the data
    database_url: str | None = field(default=None, repr=False)  # only if it holds a password
    store_uri: str | None = None  # tracking.uri with its password, if it has one
    ci: str | None = None
    edges: Path | None = None
    beside: dict[str, Path] = field(default_factory=dict)  # files that the data's cells name

    @property
    def data_files(self) -> dict[str, Path]:
        """The data files, by their path in the study.

        Files that share a name get their folder's name in front, as in 2023-sales.csv.
        """
        names = [_resolved_name(path) if len(self.data) == 1 else path.name for path in self.data]
        counts, files = Counter(name.lower() for name in names), dict[str, Path]()
        for number, (name, path) in enumerate(zip(names, self.data, strict=True), 1):
            if counts[name.lower()] > 1:
                name = f"{_resolved_name(path.parent)}-{name}"
            files[_raw_path(f"{number}-{name}" if _raw_path(name) in files else name)] = path
        return files

    @property
    def test_place(self) -> str | None:
        """The path of the test file in the study, or None if there is none."""
        return self._unique_raw_path(self.test, "test")

    @property
    def edges_place(self) -> str | None:
        """The path of the edges file in the study, or None if there is none."""
        return self._unique_raw_path(self.edges, "edges")

    def _unique_raw_path(self, path: Path | None, role: str) -> str | None:
        """Return a file's path in the study, prefixed with `role` if a data file has its name."""
        if path is None or not self.data:
            return None
        name = _resolved_name(path)
        return _raw_path(f"{role}-{name}" if _raw_path(name) in self.data_files else name)

    @property
    def files(self) -> dict[str, Path]:
        """All the files and folders to copy, by their path in the study."""
        other_files = ((self.test_place, self.test), (self.edges_place, self.edges))
        named_by_cells = {_raw_path(name): path for name, path in self.beside.items()}
        return (
            named_by_cells
            | self.data_files
            | {place: path for place, path in other_files if place and path}
        )

    @property
    def data_path(self) -> str | list[str] | None:
        """The value of `data.path`. A glob stays a glob, so that later files are found too."""
        places = list(self.data_files)
        pattern = Path(self.pattern).name if self.pattern else None
        if pattern and all(Path(place).match(pattern) for place in places):
            return _raw_path(pattern)
        return places if len(places) > 1 else next(iter(places), None)


def _resolved_name(path: Path) -> str:
    """Return the name of a file or folder, after resolving links and relative parts."""
    return path.resolve().name


def _raw_path(name: str) -> str:
    """Return the path in the study of a data file with this name."""
    return (layout.RAW / name).as_posix()
