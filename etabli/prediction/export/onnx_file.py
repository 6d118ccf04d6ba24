"""The export of a model as one ONNX file, which goes from the user's columns to the prediction."""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx

from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_bytes
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.tailored import TailoredEncoder
from etabli.data.plan import Plan
from etabli.data.tables.columns.labels import native_labels
from etabli.metrics.calibration import EDGE, RAW_SHARE, Calibration
from etabli.models.anatomy import list_weighted_fits
from etabli.models.storage import load_model
from etabli.prediction.export.graph import Graph, Value
from etabli.prediction.export.onnx_check import check_onnx
from etabli.prediction.export.onnx_columns import Columns
from etabli.prediction.export.onnx_estimators import add_fitted_model
from etabli.prediction.predictor import Predictor
from etabli.prediction.stored_model import StoredModel
from etabli.tasks.supervised.class_target import ClassTarget

TYPES = ("number", "category", "boolean")
PREDICTION, PROBABILITIES = "prediction", "probabilities"
INSTEAD = "Any model can be exported as a folder: give -o a name without .onnx."


def export_onnx(predictor: Predictor, output: Path) -> str:
    """Write the ONNX file, and return a sentence on the rows that it was checked on.

    Raise an error, and write nothing, if ONNX can't represent the model or predicts differently.
    """
    stored = predictor.stored
    if stored.plan.has_several_targets or stored.choice.fairness:
        what = "a fairness constraint" if stored.choice.fairness else "several targets"
        raise EtabliError(f"ONNX can't carry {what}. {INSTEAD}")
    _refuse_columns(stored.plan)
    model, columns = build_onnx_model(stored)
    if model.ByteSize() > onnx.checker.MAXIMUM_PROTOBUF:
        raise EtabliError(f"{stored.name} is larger than the 2 GB of an ONNX file. {INSTEAD}")
    try:
        outcome = check_onnx(content := model.SerializeToString(), predictor, columns)
    except EtabliError as error:
        raise EtabliError(f"{error} {INSTEAD}") from None
    write_bytes(output, content)
    return outcome


def _refuse_columns(plan: Plan) -> None:
    """Refuse features that are derived, have an unsupported type, or have an output's name."""
    columns = {name: plan.table.columns[name] for name in plan.features}
    unsupported = [
        f"{name!r} ({'derived' if column.expression else column.type})"
        for name, column in columns.items()
        if column.expression or column.type not in TYPES
    ]
    unsupported += [
        f"{n!r} (an output's name)" for n in columns if n in (PREDICTION, PROBABILITIES)
    ]
    if unsupported:
        raise EtabliError(
            f"ONNX can't carry {listing(unsupported, 8)}: it takes the file's own columns of "
            f"numbers, categories and booleans. {INSTEAD}"
        )


def build_onnx_model(stored: StoredModel) -> tuple[onnx.ModelProto, Columns]:
    """Build the ONNX model, and return it with its input columns. Refuse unsupported parts."""
    plan, graph = stored.plan, Graph(stored.plan.inputs)
    stored.use_own_code()
    parts = {
        member: list_weighted_fits(load_model(member, stored.folder)) for member in stored.members
    }
    encoders: list[Any] = [
        fitted.encoder for member_fits in parts.values() for fitted, _ in member_fits
    ]
    if any(type(encoder) not in (ColumnEncoder, TailoredEncoder) for encoder in encoders):
        raise EtabliError(f"ONNX can't carry preprocess.steps or preprocess.reduce. {INSTEAD}")
    columns, weighted = Columns(graph, plan, encoders), []
    for member, share in stored.members.items():
        bagged = []
        for fitted, weight in parts[member]:
            if (
                outputs := add_fitted_model(
                    graph, fitted, columns.encoded(cast(ColumnEncoder, fitted.encoder))
                )
            ) is None:
                raise _make_unsupported_kind_error(stored, member)
            bagged.append(graph("Mul", outputs, float(weight)))
        member_output, bounds = graph("Sum", *bagged), stored.choice.bounds
        weighted.append(
            graph("Mul", graph.clip(member_output, *bounds) if bounds else member_output, share)
        )
    total = graph("Sum", *weighted)
    if plan.exposure:
        exposure = columns.values[plan.exposure]
        total = graph(
            "Where", graph("GreaterOrEqual", exposure, 0.0), graph("Mul", total, exposure), np.nan
        )
    inputs = {name: "f" if type_ == "number" else "O" for name, type_ in plan.column_types.items()}
    metadata = {"model": stored.title, "target": plan.target.name}
    if labels := plan.target.classes:
        _add_class_outputs(graph, total, stored)
        kind = native_labels(labels).dtype.kind
        model = graph.model(inputs, {PREDICTION: (kind, []), PROBABILITIES: ("f", [len(labels)])})
        metadata["classes"] = json.dumps(labels, ensure_ascii=False)
    else:
        graph.single(graph("Reshape", total, [-1]), PREDICTION)
        model = graph.model(inputs, {PREDICTION: ("f", [])})
    onnx.helper.set_model_props(model, metadata)
    return model, columns


def _make_unsupported_kind_error(stored: StoredModel, member: str) -> EtabliError:
    """Return the error for a member whose kind can't be exported to ONNX."""
    kind = next(package.kind for package in stored.packages if package.name == member)
    whose = member if member == stored.name else f"{member}, a member of {stored.name}"
    return EtabliError(
        f"ONNX can't carry the kind {kind} ({whose}). It takes linear models, trees, forests, "
        f"boosting, gaussian_process and mlp: choose one with --model. {INSTEAD}"
    )


def _add_class_outputs(graph: Graph, probabilities: Value, stored: StoredModel) -> None:
    """Add a classifier's two outputs: the probabilities, after any calibration, and the class."""
    labels, choice = native_labels(stored.plan.target.classes), stored.choice
    positive = ClassTarget(stored.plan.target).positive
    if choice.calibration:
        probabilities = _add_calibration(graph, probabilities, choice.calibration, positive)
    graph.single(probabilities, PROBABILITIES)
    if positive is None:
        chosen = graph("ArgMax", probabilities, axis=1, keepdims=0)
    else:
        score = graph("Gather", probabilities, positive, axis=1)
        chosen = graph.whole(graph("GreaterOrEqual", score, choice.threshold))
        labels = labels[[1 - positive, positive]]
    graph("Gather", labels, chosen, to_name=PREDICTION)


def _add_calibration(
    graph: Graph, probabilities: Value, calibration: Calibration, positive: int | None
) -> Value:
    """Add the calibration to the graph, and return the calibrated probabilities."""

    def mapped(curve: dict[str, list[float]], code: int) -> Value:
        """Return the probability of the class `code` after its calibration curve."""
        raw = graph("Gather", probabilities, [code], axis=1)
        if "line" in curve:
            inner, (slope, offset) = graph.clip(raw, EDGE, 1 - EDGE), curve["line"]
            logit = graph("Log", graph("Div", inner, graph("Sub", 1.0, inner)))
            odds_against = graph("Exp", graph.affine(logit, [[-slope]], -offset))
            adjusted = graph("Div", 1.0, graph("Add", 1.0, odds_against))
        else:  # a piecewise linear curve is the sum of one ramp for each segment
            x, y = np.append(curve["x"], 2), np.append(curve["y"], curve["y"][-1])
            ramps = graph.clip(graph("Sub", raw, x[:-1]), 0, np.diff(x))
            adjusted = graph.affine(ramps, (np.diff(y) / np.diff(x))[:, None], y[0])
        return graph("Add", graph("Mul", adjusted, 1 - RAW_SHARE), graph("Mul", raw, RAW_SHARE))

    if positive is not None:
        signs = np.array([-1, 1] if positive else [1, -1])
        return graph.affine(mapped(calibration[0], positive), [signs], signs < 0)
    per_class = graph(
        "Concat", *(mapped(curve, code) for code, curve in enumerate(calibration)), axis=1
    )
    return graph("Div", per_class, graph("ReduceSum", per_class, [1]))
