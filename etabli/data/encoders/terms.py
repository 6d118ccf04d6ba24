"""Descriptions of the encoded features, in the user's words and units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import CategoryBlock, DateBlock, NumberBlock, TagBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import TargetMeans
from etabli.data.graphs.block import StructureBlock
from etabli.data.tables.columns.labels import TRUTH, usual_spellings

DAYS = " (days since 1970)"


class Term(NamedTuple):
    """A readable description of one feature, which equals (value − origin) / span.

    A statement, such as "plan is basic", has the value 1 if it is true and 0 if not.
    """

    name: str
    is_statement: bool = True
    origin: float = 0
    span: float = 1
    choice: tuple[str, str] | None = None  # For a one-hot feature, its column and category.
    imputed: float = np.nan  # For a number, the value that replaces a missing one.
    bounds: tuple[float, float] = (-np.inf, np.inf)  # The values that a number is clipped to.


def describe_features(encoder: ColumnEncoder, rows: pd.DataFrame) -> Iterator[Term]:
    """Yield a term for each feature of the encoder. `rows` give the categories' spelling."""
    for name, block in encoder.blocks_.items():
        yield from _describe_block(name, block, rows)


def _describe_block(name: str, block: Any, rows: pd.DataFrame) -> Iterator[Term]:
    """Yield a term for each output of one column's block."""
    if isinstance(block, TargetMeans):
        yield from _describe_block(name, block.plain, rows)
        yield from (Term(f"the usual {target} for its {name}", False) for target in block.names)
    elif isinstance(block, NumberBlock):
        yield from _describe_number_block(name, name, block)
    elif isinstance(block, DateBlock):
        for part, number_block in block.parts.items():
            yield from _describe_number_block(
                name + (DAYS if part == "days" else f" ({part})"), name, number_block
            )
    elif isinstance(block, CategoryBlock):
        usual = usual_spellings(rows[name].dropna(), block.case) if name in rows else {}
        if block.is_boolean:
            usual = {TRUTH.get(key, key): label for key, label in usual.items()}
        for label in (usual.get(suffix[1:], suffix[1:]) for suffix in block.suffixes):
            yield Term(f"{name} is {label}", choice=(name, label))
    elif isinstance(block, StructureBlock):
        for measure, number_block in block.measures.items():
            yield from _describe_number_block(f"{name}: {measure}", name, number_block)
        measured = sum(len(number_block.suffixes) for number_block in block.measures.values())
        yield from (Term(f"{name} has {suffix[1:]}", False) for suffix in block.suffixes[measured:])
    else:
        is_statement = isinstance(block, TagBlock)
        yield from (Term(f"{name} has {suffix[1:]}", is_statement) for suffix in block.suffixes)


def _describe_number_block(title: str, column: str, block: NumberBlock) -> Iterator[Term]:
    """Yield the term of a number, then that of its missing-value indicator if it has one."""
    yield Term(title, False, block.origin, block.span, None, block.median, block.bounds)
    if block.marks_gaps:
        yield Term(f"{column} is missing")
