"""The generation task: making synthetic rows, or small images, that resemble real ones."""

from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.audit.findings import build_audit_record
from etabli.data.dataset import Dataset
from etabli.data.encoders.codec import Codec
from etabli.data.free_form import FREE_FORM
from etabli.data.modality import make_modality
from etabli.data.plan import Plan, TargetColumn
from etabli.data.tables.columns.labels import find_class, rarer_class, sorted_labels
from etabli.data.tables.readers.table import as_text
from etabli.engine.evaluation_outputs import Evaluation, Listing
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.preparation import Prepared, prepare_table
from etabli.engine.task import Finished, Task
from etabli.metrics import inputs
from etabli.settings.sections import Settings
from etabli.tasks.generation.judge import Judge
from etabli.tasks.generation.marginals import compare_marginals
from etabli.tasks.generation.trainer import GeneratorTrainer

MOST_CODED_CLASSES = 10
SHOWN_ROWS, SHOWN_IMAGES = 10, 32


class Generation(Task):
    """The task `generation`. A target is optional, and serves to measure utility."""

    name = "generation"
    target_type = None
    trainer = GeneratorTrainer
    ranked_by = (inputs.Synthetic, inputs.Membership)
    headline_metrics = ("detection_auc", "utility", "copied_share", "membership_auc")

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Replace cross-validation in `params` with one holdout of 20%."""
        params["validation"] = {"holdout": 0.2, "metric": params["validation"]["metric"]}

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split and audit the rows, choose the columns to generate, and fit their codec.

        Text, graphs, trees and molecules are not generated. Raise EtabliError if that leaves no
        column, or leaves out the target.
        """
        schema = dataset.schema
        make_modality(schema).generated_rows(
            len(dataset.rows)
        )  # it raises if this data can't be generated
        preparation = prepare_table(dataset, settings)
        plan = preparation.plan
        # Constant columns and the target are generated too. Identifiers get new numbers instead.
        constants = [
            finding.column for finding in preparation.findings if finding.kind == "constant"
        ]
        plan.identifiers = [
            str(finding.column) for finding in preparation.findings if finding.kind == "identifier"
        ]
        wanted = [
            name for name in schema.columns if name in (*plan.features, *constants, *schema.targets)
        ]
        plan.features = [name for name in wanted if schema.columns[name].type not in FREE_FORM]
        notes = [
            f"{name} is {_name_free_form_type(schema.columns[name].type)}, which is not generated."
            for name in wanted
            if name not in plan.features
        ]
        if not plan.features or not set(schema.targets) <= set(plan.features):
            raise EtabliError(" ".join(notes))
        for target in plan.targets:
            _set_classes(target, preparation.train[target.name], settings)
        findings = [finding for finding in preparation.findings if finding.kind != "constant"]
        audit = build_audit_record(dataset, plan.features, findings, preparation.notes + notes)
        codec = Codec(plan.feature_types).fit(preparation.train)
        return Prepared(plan, preparation.partition, codec, audit, findings)

    def ingest(self, settings: Settings, paths: list[Path], test_path: Path | None) -> Dataset:
        """Read the data. A target of a few distinct integers is categorical, as in `init`."""
        dataset = super().ingest(settings, paths, test_path)
        # A generator would draw the indicators of missing-value codes apart from their columns.
        dataset.drop_indicators()
        for target in dataset.schema.targets:
            column, values = dataset.schema.columns[target], dataset.rows[target]
            if column.type != "number" or settings.data.types.get(target):
                continue
            if (values.dropna() % 1 == 0).all() and values.nunique() <= MOST_CODED_CLASSES:
                dataset.rows[target] = values.map("{:.0f}".format, "ignore").astype("str")
                column.type = "category"
        return dataset

    def evaluate(self, finished: Finished) -> Evaluation:
        """Judge a sample of each generator against the test rows, and keep examples to show."""
        settings, training, test = finished.settings, finished.training, finished.test
        selection = finished.selection
        plan, results, tables, listings = training.plan, {}, {}, []
        judge = Judge(plan, training.rows.features, test.features, settings.seed)
        for name in selection.models:
            model: Any = finished.model(name)
            with guarded_fit(settings.seed):
                synthetic = judge.drawn_from(model)
                results[name] = {"test": judge.scores(synthetic)}
            tables[name] = finished.trained[name].curves | {
                "marginals": compare_marginals(test.features, synthetic, plan.feature_types)
            }
            shown = synthetic.head(SHOWN_IMAGES)
            if pictures := plan.modality.show(shown, _make_captions(shown[plan.table.targets])):
                tables[name]["samples"] = pictures
            elif name == selection.best:
                listings.append(
                    Listing(
                        "sample",
                        f"Rows drawn from {name}",
                        synthetic.head(SHOWN_ROWS).map(as_text),
                        facts=0,
                    )
                )
        return Evaluation(self.board(finished, results, []), {"models": tables}, listings)


def _set_classes(target: TargetColumn, labels: pd.Series, settings: Settings) -> None:
    """Set a categorical target's classes and positive class. Raise EtabliError for dates."""
    if labels.dtype.kind == "M":
        raise EtabliError(
            "data.target: the target holds dates, but the metric utility needs classes or "
            "numbers. Name another column, or remove data.target."
        )
    if labels.dtype.kind == "f":
        return
    target.classes, stated = sorted_labels(labels.dropna().unique()), settings.data.positive
    if len(target.classes) == 2:
        target.positive = (
            find_class(stated, target.classes, "data.positive") if stated else rarer_class(labels)
        )


def _make_captions(targets: pd.DataFrame) -> list[str]:
    """Return each row's target values as text, to caption a generated image."""
    return [" ".join(map(as_text, labels)) for labels in targets.to_numpy(object)]


def _name_free_form_type(type_: str) -> str:
    """Name a column type that is not generated, for a message."""
    return "free text" if type_ == "text" else f"a {type_}"
