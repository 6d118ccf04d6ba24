"""What the best model gets wrong, from its out-of-fold predictions and never from the test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.threads import one_thread
from etabli.data.partition import sample_indices
from etabli.data.tables.readers.table import as_text
from etabli.engine.evaluation_outputs import Listing, build_row_listing
from etabli.engine.selection import Selection
from etabli.tasks.supervised import segments
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target import Scored

MOST_ROWS, MOST_COLUMNS = 20_000, 100  # that are searched for segments
SEGMENT_TYPES = ("number", "date", "category", "boolean")
MOST_DOUBTED_ROWS = 5_000
TIMES_AS_LIKELY = 2  # a label is doubtful if another one is at least this many times as likely


def analyse_errors(targets: list[tuple[OutOfFold, Selection]]) -> list[Listing]:
    """Return the listings of weak segments and doubtful labels, for one or several targets."""
    listings: dict[str, dict[str, Listing]] = {}
    for out_of_fold, selection in targets:
        outputs = out_of_fold.validated(best := selection.best).outputs
        threshold = selection.models[best].threshold
        scored = Scored(out_of_fold.actual, outputs, threshold, {}, out_of_fold.row_weights)
        for make in (_list_weak_segments, _list_doubtful_labels):
            if listing := make(out_of_fold, scored, best):
                listings.setdefault(listing.name, {})[out_of_fold.target.column.name] = listing
    return [_stack_targets(by_target, len(targets) > 1) for by_target in listings.values()]


def _stack_targets(by_target: dict[str, Listing], has_several: bool) -> Listing:
    """Return one listing of several targets' rows, with a first column that names the target."""
    first = next(iter(by_target.values()))
    if not has_several:
        return first
    rows = pd.concat(
        listing.rows.rename(columns={"target": "input_target"}).assign(target=name)
        for name, listing in by_target.items()
    )
    if "probability" in rows:
        rows = rows.sort_values("probability", ascending=False, kind="stable")
    rows = rows[["target", *rows.columns.drop("target")]].head(MOST_DOUBTED_ROWS)
    return replace(first, rows=rows, facts=first.facts and first.facts + 1)


def _list_weak_segments(out_of_fold: OutOfFold, scored: Scored, best: str) -> Listing | None:
    """Return the listing of weak segments, or None if the data has no column to state one by."""
    plan, target, settings = out_of_fold.training.plan, out_of_fold.target, out_of_fold.settings
    names = [
        *(plan.table.column(n, "evaluate.groups") for n in settings.evaluate.groups),
        *plan.features,
    ]
    types = {
        name: plan.table.columns[name].held_as for name in names if name not in plan.table.targets
    }
    types = dict([pair for pair in types.items() if pair[1] in SEGMENT_TYPES][:MOST_COLUMNS])
    if not types or not plan.modality.has_columns:
        return None
    used = np.flatnonzero(out_of_fold.training.rows.have_weight[out_of_fold.scored_rows])
    used = used[sample_indices(len(used), MOST_ROWS, settings.seed)]
    rows = out_of_fold.training.rows[out_of_fold.scored_rows]
    table = rows.columns(list(types))
    conditions = segments.list_conditions(table, types)
    sampled = [one._replace(mask=one.mask[used]) for one in conditions]
    units = np.arange(len(used)) if rows.groups is None else pd.factorize(rows.groups[used])[0]
    with one_thread():
        if isinstance(target, ClassTarget):
            sizes = (target.predicted(scored) != scored.actual).astype(float)
            row_scores, words, ideal = 1 - sizes, "accuracy", target.ideal(scored.actual[used])
            distances = segments.measure_boundary_distances(sampled, table.iloc[used], ideal)
        else:
            row_scores = sizes = np.abs(scored.outputs - scored.actual)
            words, distances = "mean absolute error", None
        found = segments.find_weak_segments(sampled, segments.Errors(sizes[used], units, distances))
    weights = np.ones(len(rows)) if scored.weights is None else scored.weights
    masks = {
        " and ".join(conditions[place].text for place in places): np.logical_and.reduce(
            [conditions[place].mask for place in places]
        )
        for places in found
    }
    overall = np.average(row_scores, weights=weights)
    lines = [
        (text, int(mask.sum()), np.average(row_scores[mask], weights=weights[mask]), overall)
        for text, mask in masks.items()
        # It was found among the rows that earlier segments left, and is listed for all its rows.
        if sizes[mask].mean() >= segments.CLEARLY_WORSE * sizes[~mask].mean()
    ]
    listed = pd.DataFrame(lines, columns=["segment", "rows", "score", "overall"])
    note = (
        f"Under each condition, the {words} of {best} is clearly worse than on the other training "
        "rows, each of which was predicted by a fit that had not seen it. If errors were spread "
        "evenly, a segment would be listed in fewer than one study in twenty."
    )
    listed = listed.sort_values("score", ascending=distances is not None, kind="stable")
    return Listing("segments", "Where the model is weak", listed, shows_rows=False, note=note)


def _list_doubtful_labels(out_of_fold: OutOfFold, scored: Scored, best: str) -> Listing | None:
    """Return the listing of training rows whose label looks wrong, or None for a regression."""
    if not isinstance(target := out_of_fold.target, ClassTarget):
        return None
    places, suggested = np.arange(len(scored.actual)), scored.outputs.argmax(axis=1)
    of_label, of_suggested = (scored.outputs[places, codes] for codes in (scored.actual, suggested))
    # The probability of the suggested label, if the right one is either that or the given one.
    odds = of_suggested / np.maximum(of_suggested + of_label, np.finfo(float).tiny)
    order = np.lexsort((-of_suggested, -odds))
    is_doubtful = of_suggested >= TIMES_AS_LIKELY * of_label
    order = order[(is_doubtful & (suggested != scored.actual))[order]][:MOST_DOUBTED_ROWS]
    plan, rows = (
        out_of_fold.training.plan,
        out_of_fold.training.rows[out_of_fold.scored_rows[order]],
    )
    facts = {
        "label": target.names[scored.actual[order]],
        "suggested": target.names[suggested[order]],
    }
    facts["probability"] = odds[order].round(4)
    ids = {
        f"input_{name}" if name.casefold() in (*facts, "line") else name: rows.column(name)
        .map(as_text)
        .to_numpy()
        for name in plan.ids
    }
    cells = rows.columns([name for name in plan.shown_columns if name not in plan.ids])
    listing = build_row_listing(
        "doubtful_labels", "Labels to check", pd.DataFrame(ids | facts), cells
    )
    listing.note = (
        f"A fit of {best} that had not seen these training rows finds another label at least twice "
        "as likely as theirs. The probability is that of the suggested label, if one of the two is "
        "right. A row may also just be unusual, so check it before you change it."
    )
    return listing
