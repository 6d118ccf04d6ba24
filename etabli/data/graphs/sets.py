"""A set of graphs, in a folder or an archive, as a table with one in each row."""

from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, located
from etabli.data.folders import ARCHIVES, File, classes_of, list_files, notes_on_skipped
from etabli.data.graphs import graph_text
from etabli.data.graphs.tu_format import TUSet, stems_in
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.table import Table, from_frame
from etabli.settings.sections import Limits, ReadOptions

FILE, GRAPH, LABEL = "file", "graph", "label"
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def _is_graph(file: File) -> bool:
    return file.name.suffix.lower() in graph_text.SUFFIXES


def _are_graphs(files: list[File]) -> list[File]:
    return [one for one in files if _is_graph(one)]


def _files(path: Path, limits: Limits) -> list[File]:
    return list_files(path, limits, graph_text.SUFFIXES)


def holds_graphs(path: Path, limits: Limits) -> bool:
    if not path.is_dir() and not path.name.lower().endswith(ARCHIVES):
        return False
    with located(path.name):
        graphs = _are_graphs(files := _files(path, limits))
    if stems_in(files):
        return True
    # Folders of images often have a .json file for each.
    is_most = len(graphs) > max(len(files) / 2, 1)
    return is_most and any(b"node" in one.read().replace(b"\0", b"") for one in graphs[:3])


def table_within(path: Path) -> Path | None:
    """The table at the top of a folder, whose rows name its files."""
    tables = [one for one in sorted(path.glob("[!.~]*")) if one.suffix.lower() in TABLES]
    if len(tables) > 1:
        raise EtabliError(
            f"{path.name} has several tables ({listing((one.name for one in tables), 5)}). "
            "Give the one that names the graphs."
        )
    return next(iter(tables), None)


def read_set(path: Path, options: ReadOptions, wants_number: bool, is_labelled: bool) -> Table:
    files = _files(path, options.limits)
    if stems_in(files):
        return _of_tu(TUSet(files), wants_number)
    graphs, texts = _are_graphs(files), {}
    notes = notes_on_skipped([one for one in files if not _is_graph(one)])
    for file in graphs:
        try:
            graph_text.parse(text := decode(file.read(), options.encoding)[0])
            texts[str(file.name)] = text
        except EtabliError as error:
            notes.append(
                f"Skipped {str(file.name)!r}, which is no graph: {str(error).rstrip('.')!r}."
            )
    if not texts:
        raise EtabliError(" ".join(["there is no readable graph here.", *notes[:3]]))
    cells = pd.DataFrame({FILE: list(texts), GRAPH: list(texts.values())}, dtype="str")
    labels = classes_of([one for one in graphs if str(one.name) in texts]) if is_labelled else []
    if any(labels):
        cells[LABEL] = pd.array([one or "" for one in labels], "str")
    return Table(cells.set_axis(cells.index + 1), notes=notes, categories=[LABEL])


def _of_tu(found: TUSet, wants_number: bool) -> Table:
    about, name = found.described("graph", found.count), Path(found.stem).name
    if (
        "attribute_1" in about
        and "attribute_2" not in about
        and (wants_number or LABEL not in about)
    ):
        about = about[["attribute_1"]].set_axis([LABEL], axis=1)
    table = from_frame(about)
    table.cells.insert(0, FILE, pd.array([f"{name}[{n}]" for n in table.cells.index], "str"))
    table.cells.insert(1, GRAPH, pd.array(list(map(graph_text.written, found.graphs())), "str"))
    return table
