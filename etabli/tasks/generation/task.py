"""Making new rows, or small images, that pass for real ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import ModelFiles, dump
from etabli.core.terminal import progress
from etabli.data.audit.findings import audit_record
from etabli.data.dataset import Dataset
from etabli.data.encoders.codec import Codec
from etabli.data.encoders.columns import Encoder
from etabli.data.plan import Plan
from etabli.data.schema import CONTENT
from etabli.data.tables.columns.labels import find_class, in_order, rarer_class
from etabli.data.tables.readers.cells import as_text
from etabli.engine.artifacts import (
    Choice,
    Evaluation,
    Listing,
    Prepared,
    Selection,
    Trained,
    TrainingSet,
)
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.leaderboard import leaderboard, select_by_records
from etabli.engine.measurements import pictures
from etabli.engine.preparation import prepare_table
from etabli.engine.task import Task
from etabli.execution.dask_cluster import workers_for
from etabli.metrics import inputs
from etabli.models.catalogue import CATALOGUE, kinds_for
from etabli.models.factory import build, kind_of, params_of
from etabli.models.fitted import FittedGenerator
from etabli.settings.sections import Settings
from etabli.tasks.generation.judge import Judge, sample_size
from etabli.tasks.generation.marginals import marginals

YARDSTICK = "identity"
MOST_PIXELS = 3 * 64 * 64
MOST_CODED_CLASSES = 10
SHOWN_ROWS, SHOWN_IMAGES = 10, 32


class Generation(Task):
    name = "generation"
    target_type = None
    ranked_by = (inputs.Synthetic, inputs.Membership)
    headline_metrics = ("detection_auc", "utility", "copied_share", "membership_auc")

    def check(self, settings: Settings) -> None:
        super().check(settings)
        if settings.preprocess.reduce or settings.evaluate.groups:
            raise EtabliError("preprocess.reduce and evaluate.groups do not apply to generation.")
        for name, model in settings.models.items():
            if (
                model.kind not in kinds_for(self.name)
                or model.bagging
                or model.search
                or model.max_rows
            ):
                raise EtabliError(
                    f"models.{name}: write identity or gan, with no search, bagging or max_rows."
                )
        if all(model.kind == YARDSTICK for model in settings.models.values()):
            raise EtabliError("models: identity is only a yardstick. Add a gan.")

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        return kinds_for(self.name)

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        params["preprocess"] = {}
        params["validation"] = {"holdout": 0.2, "metric": params["validation"]["metric"]}
        params["evaluate"].pop("groups")

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        schema, everyone = dataset.schema, np.ones(len(dataset.rows), bool)
        if schema.media and (
            schema.media.medium != "image" or np.prod(schema.media.shape) > MOST_PIXELS
        ):
            raise EtabliError(
                "data.path: only images of up to 64 × 64 can be generated (data.side)."
            )
        done = prepare_table(dataset, settings, everyone, np.zeros(len(everyone), int))
        plan = done.plan
        # A constant and the target are part of a row too. Identifiers are numbered afresh.
        constants = [one.column for one in done.findings if one.kind == "constant"]
        plan.identifiers = [str(one.column) for one in done.findings if one.kind == "identifier"]
        wanted = [
            name for name in schema.columns if name in (*plan.features, *constants, schema.target)
        ]
        plan.features = [name for name in wanted if schema.columns[name].type != "text"]
        notes = [
            f"{name} is free text, which is not generated."
            for name in wanted
            if name not in plan.features
        ]
        if not plan.features or (schema.target and schema.target not in plan.features):
            raise EtabliError(" ".join(notes))
        if schema.target:
            self._settle_classes(plan, done.train[schema.target], settings)
        findings = [one for one in done.findings if one.kind != "constant"]
        audit = audit_record(dataset, plan.features, findings, done.notes + notes)
        return Prepared(plan, done.partition, Codec(plan.feature_types).fit(done.train), audit)

    def _settle_classes(self, plan: Plan, labels: pd.Series, settings: Settings) -> None:
        if plan.table.columns[plan.target].type == "date":
            raise EtabliError("data.target: utility needs classes or numbers, not dates.")
        if labels.dtype.kind != "f":
            plan.classes, stated = in_order(labels.dropna().unique()), settings.data.positive
            if len(plan.classes) == 2:
                plan.positive = (
                    find_class(stated, plan.classes, "data.positive")
                    if stated
                    else rarer_class(labels)
                )

    def read(self, settings: Settings, path: Any, test_path: Any) -> Dataset:
        """A target of a few whole numbers is classes, as it is for `etabli init`."""
        dataset = super().read(settings, path, test_path)
        target = dataset.schema.target
        if (
            target
            and dataset.schema.columns[target].type == "number"
            and not settings.data.types.get(target)
        ):
            values = dataset.rows[target].dropna()
            if (values % 1 == 0).all() and values.nunique() <= MOST_CODED_CLASSES:
                dataset.rows[target] = (
                    dataset.rows[target].map("{:.0f}".format, "ignore").astype("str")
                )
                dataset.schema.columns[target].type = "category"
        return dataset

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Encoder,
        test: pd.DataFrame,
    ) -> Trained:
        model, folds = settings.models[name], [None, *range(len(training.validation.folds))]
        with workers_for(_GeneratorTrainer(name, settings, training), settings.compute) as workers:
            final, *validated = progress(workers.map(_fit, folds), len(folds), f"{name}: fits")
        scores = pd.DataFrame([outcome.scores for outcome in validated]).mean().to_dict()
        record = {"kind": model.kind, "params": params_of(model, self.name), "validation": scores}
        return Trained(record | {"loss_curve": final.loss_curve}, {}, [final.files])

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        metric = self.ranking_metric(settings, training.plan)
        return select_by_records(settings, training.plan, trained, metric, YARDSTICK)

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: pd.DataFrame,
    ) -> Evaluation:
        plan, results, tables, listings = training.plan, {}, {}, []
        judge = Judge(plan, training.rows, test, settings.seed)
        for name in selection.models:
            model: Any = selection.model(name)
            with guarded_fit(settings.seed):
                synthetic = model.sample(sample_size(plan, len(training.rows)), settings.seed)
                results[name] = {"test": judge.scores(synthetic)}
            tables[name] = trained[name].curves | {
                "marginals": marginals(test, synthetic, plan.feature_types)
            }
            if plan.table.media:
                shown = synthetic.head(SHOWN_IMAGES)
                captions = (
                    shown[plan.target].fillna("").tolist()
                    if plan.table.target
                    else [""] * len(shown)
                )
                tables[name]["samples"] = pictures(shown[CONTENT], captions, plan.table.media)
            elif name == selection.best:
                listings.append(
                    Listing(
                        "sample", f"Rows drawn from {name}", synthetic.head(SHOWN_ROWS).map(as_text)
                    )
                )
        rows = {"train": len(training.rows), "test": len(test)}
        board = leaderboard(settings, selection, rows, list(self.headline_metrics), results, [])
        return Evaluation(board, {"models": tables}, listings)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {}


@dataclass
class _GeneratorTrainer:
    name: str
    settings: Settings
    training: TrainingSet


@dataclass
class _GeneratorFit:
    files: ModelFiles
    loss_curve: dict[str, list[float]] | None
    scores: dict[str, float]


def _fit(trainer: _GeneratorTrainer, fold: int | None) -> _GeneratorFit:
    settings, plan, rows = trainer.settings, trainer.training.plan, trainer.training.rows
    sides = (slice(None), []) if fold is None else trainer.training.validation.folds.rows(fold)
    train, validation = (rows.iloc[side] for side in sides)
    own, codec = settings.models[trainer.name], Codec(plan.feature_types).fit(train)
    supplied = {
        "random_state": settings.seed,
        "device": settings.compute.device,
        "likelihoods": codec.likelihoods,
    }
    with guarded_fit(settings.seed):
        estimator = build(
            kind_of(own, plan.task).estimators[plan.task], params_of(own, plan.task), supplied
        )
        model = FittedGenerator(codec, estimator)
        model.learn(model.encode(train))
        if fold is None:
            files = dump(model, trainer.settings.models[trainer.name].kind in CATALOGUE)
            return _GeneratorFit(files, getattr(estimator, "loss_curve_", None), {})
        synthetic = model.sample(sample_size(plan, len(train)), settings.seed)
        return _GeneratorFit(
            {}, None, Judge(plan, train, validation, settings.seed).scores(synthetic)
        )
