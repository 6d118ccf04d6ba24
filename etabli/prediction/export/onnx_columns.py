"""The ONNX nodes that read and encode the user's columns."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import CategoryBlock, NumberBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import LabelMeans
from etabli.data.plan import Plan
from etabli.data.schema import list_missing_codes
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS, DOUBTFUL_MARKS
from etabli.data.tables.columns.numbers import parse_numeric_codes
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import from_frame
from etabli.prediction.export.graph import Graph, Value
from etabli.prediction.export.onnx_spellings import code_pattern, label_pattern, make_example_text
from etabli.settings.sections import ReadOptions

SINGLE_DIGITS, MOST_EXACT_POWER = 7, 22
STRANGER = "\0"  # a category that no row has, which represents any unseen one


class Columns:
    """The input columns of an ONNX graph.

    Each input is read once, however many members of an ensemble encode it.
    """

    def __init__(self, graph: Graph, plan: Plan, encoders: list[ColumnEncoder]) -> None:
        self.graph, self.schema, self.values = graph, plan.table, dict[str, Value]()
        # For each categorical column: a missing value, then each category. The column's entry in
        # `values` is an index into this.
        self.labels: dict[str, pd.Series] = {}
        for name in plan.features:
            if source := plan.table.indicators.get(name):
                self.values[name] = self._indicate_code(
                    source, str(plan.table.columns[name].indicates)
                )
                continue
            if (column := plan.table.columns[name]).type != "number":
                self.values[name] = self._index_categories(
                    name, _collect_category_keys(name, encoders)
                )
                continue
            value = self._mask_codes(name, self._restore_decimal(name))
            is_percent = column.unit == "%"
            self.values[name] = (
                self._convert_to_percent(value, plan.ranges.get(name)) if is_percent else value
            )

    def codes(self, name: str) -> list[str]:
        """List the missing-value codes of a column."""
        return list_missing_codes(name, self.schema.missing_codes)

    def _indicate_code(self, source: str, code: str) -> Value:
        """Return a tensor that is 1 where the column `source` holds this missing-value code."""
        graph = self.graph
        if self.schema.columns[source].type != "number":
            pattern = "(?i)" + label_pattern(label_key(code), True)
            return graph.double(graph("RegexFullMatch", source, pattern=pattern))
        # A float input can't hold a code that is a word. Such a code becomes NaN and never matches.
        number = np.append(parse_numeric_codes([code]), np.nan).astype(np.float32)[0]
        return graph.double(graph("Equal", source, number))

    def _convert_cells(self, name: str, cells: list[str]) -> pd.Series:
        """Convert cells of a column to its type, as prediction in Python would."""
        table = from_frame(pd.DataFrame({name: cells, f"{name}.": 0}))
        return conform(table, self.schema, [name], ReadOptions(), {})[0][name]

    def _index_categories(self, name: str, keys: set[str]) -> Value:
        """Return a tensor with the index of each cell's category, and record the categories.

        The index is 0 for a missing value, and one past the last category for an unseen one. One
        regular expression computes each bit of the index.
        """
        graph, schema = self.graph, self.schema
        is_boolean = schema.columns[name].type == "boolean"
        ignores_case = is_boolean or schema.case == "merge"
        ordered = sorted((keys | (set(TRUTH) if is_boolean else set())) - {""})
        self.labels[name] = self._convert_cells(name, ["", *map(make_example_text, ordered)])

        def matches(patterns: list[str], in_any_case: bool) -> Value:
            """Return a tensor that is true where the cell matches any of the patterns."""
            pattern = "(?i)" * in_any_case + "|".join(patterns)
            return graph("RegexFullMatch", name, pattern=pattern)

        index: Any = graph.constant(np.array([[0]]))
        patterns = [label_pattern(key, ignores_case) for key in ordered]
        for bit in (1 << power for power in range(len(ordered).bit_length())):
            with_bit = [pattern for number, pattern in enumerate(patterns, 1) if number & bit]
            index = graph(
                "Add", index, graph("Mul", graph.whole(matches(with_bit, ignores_case)), bit)
            )
        index = graph("Where", graph("Equal", index, 0), len(ordered) + 1, index)
        standard = sorted({*CERTAIN_MARKS, *DOUBTFUL_MARKS, *schema.missing_labels})
        missing_spellings = list(compress(standard, self._convert_cells(name, standard).isna()))
        code_patterns = [
            label_pattern(label_key(code), True) for code in self.codes(name) if code.strip()
        ]
        return graph(
            "Where",
            matches([*map(code_pattern, missing_spellings), *code_patterns], True),
            0,
            index,
        )

    def _restore_decimal(self, name: str) -> Value:
        """Return a float input as the double of the decimal that the user probably wrote.

        The value 2.35 then compares with a threshold of 2.35 as it does in Python.
        """
        graph = self.graph
        value = graph.double(name)
        size = graph("Div", graph("Log", graph("Abs", value)), np.log(10))
        decimals = graph("Round", graph("Sub", SINGLE_DIGITS - 0.5, size))
        power = graph("Pow", 10.0, graph.clip(decimals, 0, MOST_EXACT_POWER))
        decimal = graph("Div", graph("Round", graph("Mul", value, power)), power)
        return graph("Where", graph("Equal", graph.single(decimal), name), decimal, value)

    def _mask_codes(self, name: str, value: Value) -> Value:
        """Replace the column's missing-value codes by NaN.

        They are compared in single precision, in which a code such as 99999999 arrives rounded.
        """
        for code in parse_numeric_codes(self.codes(name)).astype(np.float32):
            value = self.graph("Where", self.graph("Equal", name, code), np.nan, value)
        return value

    def _convert_to_percent(self, value: Value, training_range: Any) -> Value:
        """Read 0.8 as 80% where that is near the training range, as Python does."""
        graph, (low, high) = self.graph, training_range or (-np.inf, np.inf)
        percent = graph("Mul", value, 100.0)
        is_near = graph(
            "Equal", graph.clip(percent, low - (high - low), high + (high - low)), percent
        )
        is_fraction = graph("And", is_near, graph("LessOrEqual", graph("Abs", value), 1.0))
        return graph("Where", is_fraction, percent, value)

    def encoded(self, encoder: ColumnEncoder) -> Value:
        """Return a tensor with the feature matrix that this encoder would make."""
        graph, parts = self.graph, []
        for name, block in encoder.blocks_.items():
            if isinstance(block, NumberBlock):
                parts += self._encode_number(self.values[name], block)
                continue
            if isinstance(block, LabelMeans):
                labels = pd.concat([self.labels[name], pd.Series([STRANGER], dtype="str")])
                means = block.transform(labels)[:, -len(block.names) :]
                spelling = graph("Reshape", self.values[name], [-1])
                parts += [self._encode_one_hot(name, block.plain), graph("Gather", means, spelling)]
                continue
            assert isinstance(block, CategoryBlock)
            parts.append(self._encode_one_hot(name, block))
        matrix = graph("Concat", *parts, axis=1)
        return graph.double(graph.single(matrix)) if encoder.dtype_ == "float32" else matrix

    def _encode_one_hot(self, name: str, block: CategoryBlock) -> Value:
        """Return a tensor with the one-hot encoding of a categorical column."""
        graph, indices = self.graph, np.append(block.places(self.labels[name]), block.other)
        index = graph("Gather", indices, self.values[name])
        return graph.double(graph("Equal", index, np.arange(len(block.likelihood))))

    def _encode_number(self, value: Value, block: NumberBlock) -> list[Value]:
        """Return a numeric column's tensors: imputed and scaled, then any missing indicator."""
        graph = self.graph
        # As in a file, an infinite number is a missing value.
        is_missing = graph("Not", graph("Less", graph("Abs", value), np.inf))
        filled = graph("Where", is_missing, block.median, value)
        if np.isfinite(block.bounds).any():
            filled = graph.clip(filled, *block.bounds)
        scaled = graph("Div", graph("Sub", filled, block.origin), block.span)
        return [scaled, graph.double(is_missing)] if block.marks_gaps else [scaled]


def _collect_category_keys(name: str, encoders: list[ColumnEncoder]) -> set[str]:
    """Collect the keys of the categories that any of the encoders knows in a column."""
    blocks: list[Any] = [encoder.blocks_[name] for encoder in encoders if name in encoder.blocks_]
    return {
        key
        for block in blocks
        for key in (block.every if isinstance(block, LabelMeans) else block).indices
    }
