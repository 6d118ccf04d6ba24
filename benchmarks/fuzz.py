"""Fuzz a parser with atheris: `python -m benchmarks.fuzz NAME -max_total_time=180`.

Any outcome but a table or an `EtabliError` stops it, and leaves the input in a crash-* file.
"""

import contextlib
import csv
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

SAMPLES = {
    "separators": [
        'a,b\n1,"x, y"\n2,z\n',
        "a;b\n1,5;x\n2\n",
        "a b   c\nx y   1\nz     2\n",
        '{"a": [1]}',
    ],
    "headers": ["# c\nT\n\na,b,\nResponse,m,x\n1,2,\n3,4,\nTotal,4,6\nSource: it\n", "1 1:2 3:4\n"],
    "numbers": ["1.234,5\nCHF 1'200.-\n(12 kg)\n'-0.2\n4.5 p\n7%\n1e3\n1,3\n007.1\n:\n"],
    "dates": ["31/01/24\n2024-01-31 12:00 GMT+2\n3 Jan 2024\n2 days 06:56:00\n1h 30m\nPT1H\n45322"],
}


def parser(name: str, path: Path) -> Callable[[bytes], None]:
    """Return the fuzz target for the named parser. It uses `path` as its scratch file."""
    from etabli.core.errors import EtabliError
    from etabli.data.tables.ingestion import ingest_table
    from etabli.data.tables.later_files import conform, read_later_file
    from etabli.settings.sections import Data, Split

    types = {"numbers": ["number", "tags"], "dates": ["date", "duration"]}.get(name, [])
    overrides: list[dict[str, object]] = [{"target": "a"}] if name == "headers" else [{}]
    overrides += [{"types": {"a": type_}} for type_ in types]
    settings = [Data.model_validate({"path": "data/raw/a"} | override) for override in overrides]

    def parse(content: bytes) -> None:
        """Read these bytes as a training file and then as new rows, ignoring an `EtabliError`."""
        path.write_bytes(content)
        if types:  # To fuzz the parsing of values, each line becomes a cell of a valid CSV file.
            with path.open("w", encoding="utf-8") as file:
                cells = content.decode(errors="ignore").replace("\0", "").split("\n")
                csv.writer(file).writerows([["a", "b"], *([cell, 1] for cell in cells)])
        data = settings[len(content) % len(settings)]
        with contextlib.suppress(EtabliError):
            schema = ingest_table([path], None, data, Split(), None).schema
            conform(read_later_file(path, schema, data), schema, list(schema.columns), data, {})

    return parse


def main(name: str, *options: str) -> None:
    """Fuzz the named parser, starting from its samples. `options` are passed to atheris."""
    import atheris

    warnings.simplefilter("error", RuntimeWarning)
    with TemporaryDirectory() as scratch:
        (corpus := Path(scratch, "corpus")).mkdir()
        for number, sample in enumerate(SAMPLES[name]):
            (corpus / str(number)).write_text(sample, "utf-8")
        with atheris.instrument_imports(include=["etabli"]):
            parse = parser(name, Path(scratch, "table"))
        atheris.Setup([name, str(corpus), "-max_len=300", "-timeout=10", *options], parse)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
