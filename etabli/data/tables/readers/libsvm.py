"""The reader of LibSVM files, whose lines hold a label and index:value for each non-zero."""

import io
import re
from collections.abc import Collection

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.table import Table, check_size, from_frame
from etabli.settings.sections import ReadOptions

LINE = re.compile(rb"[-+]?[\d.][\d.eE+-]*+(?:\s+qid:\d+)?+((?:\s+(?:0|[1-9]\d*):[-+\d.eE]++)*+)")
CLOCK = re.compile(rb"([01]?\d|2[0-4]):[0-5]\d")
LABEL_NAMES = ("label", "column_1", "target", "class", "y")  # The file does not name its label.
FEATURE = re.compile(r"feature_(\d+)")
BOM = b"\xef\xbb\xbf"


def is_libsvm(start: bytes) -> bool:
    """Return whether the first lines are LibSVM, and their pairs are not just times of day."""
    lines = start[:100_000].removeprefix(BOM).splitlines()[:100]
    lines = lines[:-1] if len(start) > 100_000 and lines[1:] else lines  # The last may be cut off.
    matches = [
        LINE.fullmatch(content) for line in lines if (content := line.partition(b"#")[0].strip())
    ]
    pairs = [pair for match in matches if match for pair in match[1].split()]
    are_times = all(map(CLOCK.fullmatch, pairs)) and not all(
        match and match[1].lstrip().startswith(b"1:") and match[1].count(b":") > 1
        for match in matches
    )
    return bool(pairs) and all(matches) and not are_times


def read_libsvm(content: bytes, options: ReadOptions, names: Collection[str]) -> Table:
    """Read a LibSVM file as a dense table with a label and the columns feature_N.

    Each column is named after its index in the file, so that its name does not depend on the other
    rows.
    """
    from sklearn.datasets import load_svmlight_file

    try:
        lines = io.BytesIO(b"\n".join(content.removeprefix(BOM).splitlines()))
        matrix, labels = load_svmlight_file(lines, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise EtabliError(f"the LibSVM file can't be read: {error}") from None
    expected = [int(match[1]) for name in names if (match := FEATURE.fullmatch(name))]
    first = min(1, *expected, matrix.indices.min(initial=1))
    width = max(2, matrix.shape[1], *(index + 1 for index in expected))
    check_size(len(labels), width - first + 1, matrix.nnz + len(labels), options.limits)
    matrix.resize(len(labels), width)
    columns = [f"feature_{index}" for index in range(first, width)]
    frame = pd.DataFrame(matrix[:, first:].toarray(), columns=columns)
    label = next((name for name in names if name in LABEL_NAMES), LABEL_NAMES[0])
    frame.insert(0, label, labels)
    table = from_frame(frame)
    table.notes.append(f"Read as LibSVM: {label}, then {columns[0]} to {columns[-1]}.")
    return table
