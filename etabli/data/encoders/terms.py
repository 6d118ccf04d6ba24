"""Each feature of an encoded table, in the user's words and units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from etabli.data.encoders.blocks import CategoryBlock, DateBlock, NumberBlock, TagBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import TargetMeans
from etabli.data.graphs.block import StructureBlock
from etabli.data.tables.columns.labels import TRUTH, usual_spellings

DAYS = " (days since 1970)"


class Term(NamedTuple):
    """The feature is (value − origin) / span, where a statement's value is 1 or 0."""

    name: str
    is_statement: bool = True
    origin: float = 0
    span: float = 1
    choice: tuple[str, str] | None = None  # a column and its label, of which a row has one


def terms_of(encoder: ColumnEncoder, rows: pd.DataFrame) -> Iterator[Term]:
    """`rows` only give the labels their spelling."""
    for name, block in encoder.blocks_.items():
        yield from _terms(name, block, rows)


def _terms(name: str, block: Any, rows: pd.DataFrame) -> Iterator[Term]:
    if isinstance(block, TargetMeans):
        yield from _terms(name, block.plain, rows)
        yield from (Term(f"the usual {one} for its {name}", False) for one in block.names)
    elif isinstance(block, NumberBlock):
        yield from _number_terms(name, name, block)
    elif isinstance(block, DateBlock):
        for part, own in block.parts.items():
            yield from _number_terms(name + (DAYS if part == "days" else f" ({part})"), name, own)
    elif isinstance(block, CategoryBlock):
        usual = usual_spellings(rows[name].dropna(), block.case) if name in rows else {}
        if block.is_boolean:
            usual = {TRUTH.get(key, key): label for key, label in usual.items()}
        for label in (usual.get(one[1:], one[1:]) for one in block.suffixes):
            yield Term(f"{name} is {label}", choice=(name, label))
    elif isinstance(block, StructureBlock):
        for measure, own in block.measures.items():
            yield from _number_terms(f"{name}: {measure}", name, own)
        measured = sum(len(own.suffixes) for own in block.measures.values())
        yield from (Term(f"{name} has {one[1:]}", False) for one in block.suffixes[measured:])
    else:
        is_ticked = isinstance(block, TagBlock)
        yield from (Term(f"{name} has {one[1:]}", is_ticked) for one in block.suffixes)


def _number_terms(title: str, column: str, block: NumberBlock) -> Iterator[Term]:
    yield Term(title, False, block.origin, block.span)
    if block.marks_gaps:
        yield Term(f"{column} is missing")
