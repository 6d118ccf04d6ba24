"""The reading of a folder or an archive of graphs as a table with one graph per row."""

from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.data.folders import (
    ARCHIVES,
    File,
    describe_skipped_files,
    infer_classes_from_folders,
    list_files,
)
from etabli.data.graphs import graph_text
from etabli.data.graphs.tu_format import TUSet, find_tu_stems
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.table import Table, from_frame
from etabli.settings.sections import Limits, ReadOptions

FILE, GRAPH, LABEL = "file", "graph", "label"
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def _is_graph(file: File) -> bool:
    """Return whether the file has the extension of a graph format."""
    return file.name.suffix.lower() in graph_text.SUFFIXES


def _select_graph_files(files: list[File]) -> list[File]:
    """Return the files that have the extension of a graph format."""
    return [file for file in files if _is_graph(file)]


def _list_set_files(path: Path, limits: Limits) -> list[File]:
    """List the files of a folder or an archive, or the single graph file at this path."""
    return list_files(path, limits, graph_text.SUFFIXES)


def holds_graphs(path: Path, limits: Limits) -> bool:
    """Return whether the path is a folder or an archive with a TU set, or mostly graph files."""
    if not path.is_dir() and not path.name.lower().endswith(ARCHIVES):
        return False
    with prefix_errors(path.name):
        graphs = _select_graph_files(files := _list_set_files(path, limits))
    if find_tu_stems(files):
        return True
    # A folder of images often has a .json file for each image, so graphs must be the majority.
    is_majority = len(graphs) > max(len(files) / 2, 1)
    return is_majority and any(b"node" in file.read().replace(b"\0", b"") for file in graphs[:3])


def find_table_within(path: Path) -> Path | None:
    """Return the table at the top of a folder, whose rows name the graph files, or None.

    Raise EtabliError if there are several tables.
    """
    tables = [entry for entry in sorted(path.glob("[!.~]*")) if entry.suffix.lower() in TABLES]
    if len(tables) > 1:
        raise EtabliError(
            f"{path.name} has several tables ({listing((table.name for table in tables), 5)}). "
            "Instead of the folder, give the path of the table that names the graph files."
        )
    return next(iter(tables), None)


def read_set(path: Path, options: ReadOptions, wants_number: bool, is_labelled: bool) -> Table:
    """Read a set of graphs into a table of file names, graphs and any labels.

    With `is_labelled`, graph files are labelled by their subfolder. An invalid graph file is
    skipped with a note. `wants_number` makes a TU set's only graph attribute the label.
    """
    files = _list_set_files(path, options.limits)
    if find_tu_stems(files):
        return _convert_tu_set(TUSet(files), wants_number)
    graphs, texts = _select_graph_files(files), {}
    notes = describe_skipped_files([file for file in files if not _is_graph(file)])
    for file in graphs:
        try:
            graph_text.parse(text := decode(file.read(), options.encoding)[0])
            texts[str(file.name)] = text
        except EtabliError as error:
            notes.append(
                f"Skipped {str(file.name)!r}, which is not a valid graph: "
                f"{str(error).rstrip('.')!r}."
            )
    if not texts:
        raise EtabliError(" ".join(["there is no readable graph here.", *notes[:3]]))
    cells = pd.DataFrame({FILE: list(texts), GRAPH: list(texts.values())}, dtype="str")
    labels = (
        infer_classes_from_folders([file for file in graphs if str(file.name) in texts])
        if is_labelled
        else []
    )
    if any(labels):
        cells[LABEL] = pd.array([label or "" for label in labels], "str")
    return Table(cells.set_axis(cells.index + 1), notes=notes, categories=[LABEL])


def _convert_tu_set(tu_set: TUSet, wants_number: bool) -> Table:
    """Convert a TU set to a table with a name, a graph and the graph's attributes in each row.

    A single graph attribute becomes the label if a number is wanted, or if there are no labels.
    """
    attributes, name = tu_set.described("graph", tu_set.count), Path(tu_set.stem).name
    if (
        "attribute_1" in attributes
        and "attribute_2" not in attributes
        and (wants_number or LABEL not in attributes)
    ):
        attributes = attributes[["attribute_1"]].set_axis([LABEL], axis=1)
    table = from_frame(attributes)
    table.cells.insert(0, FILE, pd.array([f"{name}[{n}]" for n in table.cells.index], "str"))
    table.cells.insert(
        1, GRAPH, pd.array(list(map(graph_text.serialise_graph, tu_set.graphs())), "str")
    )
    return table
