"""The user's columns and their encoding, in ONNX."""

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import CategoryBlock, NumberBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import LabelMeans
from etabli.data.schema import Schema
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS, DOUBTFUL_MARKS
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import from_frame
from etabli.prediction.export.graph import ML, Graph, Value
from etabli.settings.sections import ReadOptions

SINGLE_DIGITS, MOST_EXACT_POWER = 7, 22
STRANGER = "\0"  # a label that no row has
STYLES = (str, str.lower, str.upper, str.title)


class Columns:
    """Each input is read once, however many members of an ensemble encode it."""

    def __init__(self, graph: Graph, schema: Schema, learned: pd.DataFrame) -> None:
        self.graph, self.values = graph, dict[str, Value]()
        self.labels: dict[str, pd.Series] = {}  # what each known spelling is read as
        for name, column in learned.items():
            if schema.columns[name].type == "number":
                self.values[name] = self._without_marks(self._number(name), schema.missing)
                continue
            spellings = _spellings(column, schema)
            table = from_frame(pd.DataFrame({name: spellings, f"{name}.": 0}))
            self.labels[name] = conform(table, schema, [name], ReadOptions(), {})[0][name]
            self.values[name] = graph(
                "LabelEncoder",
                name,
                keys_strings=spellings,
                values_int64s=list(range(len(spellings))),
                default_int64=len(spellings),
                domain=ML,
            )

    def _number(self, name: str) -> Value:
        """The decimal that the float stands for, so that 2.35 meets a cut at 2.35 as in Python."""
        graph = self.graph
        value = graph.double(name)
        size = graph("Div", graph("Log", graph("Abs", value)), np.log(10))
        decimals = graph("Round", graph("Sub", SINGLE_DIGITS - 0.5, size))
        power = graph("Pow", 10.0, graph.clip(decimals, 0, MOST_EXACT_POWER))
        decimal = graph("Div", graph("Round", graph("Mul", value, power)), power)
        return graph("Where", graph("Equal", graph.single(decimal), name), decimal, value)

    def _without_marks(self, value: Value, marks: list[str]) -> Value:
        for mark in pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce").dropna():
            value = self.graph("Where", self.graph("Equal", value, float(mark)), np.nan, value)
        return value

    def encoded(self, encoder: ColumnEncoder) -> Value:
        graph, parts = self.graph, []
        for name, block in encoder.blocks_.items():
            if isinstance(block, NumberBlock):
                parts += self._scaled(self.values[name], block)
                continue
            if isinstance(block, LabelMeans):
                labels = pd.concat([self.labels[name], pd.Series([STRANGER], dtype="str")])
                means = block.transform(labels)[:, -len(block.names) :]
                spelling = graph("Reshape", self.values[name], [-1])
                parts += [self._ticks(name, block.plain), graph("Gather", means, spelling)]
                continue
            assert isinstance(block, CategoryBlock)
            parts.append(self._ticks(name, block))
        matrix = graph("Concat", *parts, axis=1)
        return graph.double(graph.single(matrix)) if encoder.dtype_ == "float32" else matrix

    def _ticks(self, name: str, block: CategoryBlock) -> Value:
        graph, places = self.graph, np.append(block.places(self.labels[name]), block.other)
        place = graph("Gather", places, self.values[name])
        return graph.double(graph("Equal", place, np.arange(len(block.likelihood))))

    def _scaled(self, value: Value, block: NumberBlock) -> list[Value]:
        graph = self.graph
        # As in a file, an infinity is a gap.
        is_gap = graph("Not", graph("Less", graph("Abs", value), np.inf))
        filled = graph("Where", is_gap, block.median, value)
        scaled = graph("Div", graph("Sub", filled, block.origin), block.span)
        return [scaled, graph.double(is_gap)] if block.marks_gaps else [scaled]


def _spellings(column: pd.Series, schema: Schema) -> list[str]:
    """ONNX can't tidy text, so the likely spellings of each label and of a gap are listed."""
    labels = set(column.dropna().unique())
    labels |= {label_key(label, schema.case) for label in labels}
    labels |= {label.lstrip("0") or "0" for label in labels if label.isdigit()}
    labels |= {f"{label}.0" for label in labels if label.isdigit()}
    labels |= {*CERTAIN_MARKS, *DOUBTFUL_MARKS, "NaN", *schema.missing}
    if schema.columns[column.name].type == "boolean":
        labels |= set(TRUTH)
    return sorted({space + style(one) for one in labels for style in STYLES for space in ("", " ")})
