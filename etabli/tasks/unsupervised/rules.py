"""Finding which items go together, and whether that holds in baskets that were not mined."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import dump
from etabli.core.terminal import progress
from etabli.data.audit.findings import audit_record
from etabli.data.dataset import Dataset
from etabli.data.free_form import FREE_FORM
from etabli.data.modality import modality_of
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation, Listing
from etabli.engine.leaderboard import leaderboard, select_by_records
from etabli.engine.preparation import Prepared, prepare_table
from etabli.engine.selection import Choice, Selection
from etabli.engine.task import Task
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.execution import workers_for
from etabli.metrics import inputs
from etabli.metrics.registry import measure
from etabli.models.catalogue import kinds_for
from etabli.models.factory import build, kind_of, params_of
from etabli.models.fitted import FittedRules
from etabli.settings.sections import Settings

FEWEST_BASKETS = 5  # with the antecedent, to judge a rule by
SIGNIFICANCE = 0.05
HOLDS, FAILS, UNJUDGED = "holds", "does not hold", "too few baskets"
MOST_DRAWN_RULES = 2_000


class RuleMining(Task):
    name = "rules"
    target_type = None
    modality = "baskets"
    also_scored_by = (inputs.Verdicts,)
    headline_metrics = ("rule_count", "holding_share")

    def check_data(self, settings: Settings) -> None:
        unused = {
            "data.target": settings.data.target,
            "data.environment": settings.data.environment,
            "preprocess.reduce": settings.preprocess.reduce,
            "evaluate.groups": settings.evaluate.groups,
            "split.duplicates": settings.split.duplicates == "together",
        }
        for key in filter(unused.get, unused):
            raise EtabliError(f"{key}: this does not apply to rules. Remove it.")

    def check(self, settings: Settings) -> None:
        super().check(settings)
        for name, model in settings.models.items():
            if model.kind not in kinds_for(self.name) or model.bagging or model.max_rows:
                raise EtabliError(
                    f"models.{name}: write association_rules, with no bagging or max_rows."
                )

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        return kinds_for(self.name)

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        params["preprocess"] = {}
        params["evaluate"].pop("groups")
        if plan.modality.has_columns:
            params["data"]["layout"] = "columns"
            # Every row has an item from every column, so far more sets are frequent.
            for model in params["models"].values():
                model.get("params", {}).update(min_support=0.05, min_confidence=0.8, max_items=3)

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        columns = dataset.schema.columns
        texts = [name for name, one in columns.items() if one.type in FREE_FORM]
        ignored = settings.data.ignore + (texts if modality_of(dataset.schema).has_columns else [])
        data = settings.data.model_copy(update={"ignore": ignored})
        done = prepare_table(dataset, settings.model_copy(update={"data": data}))
        encoder = _item_encoder(done.plan, settings).fit(done.train)
        if encoder.width < 2:
            raise EtabliError("there are fewer than two different items. Check data.separator.")
        # Two shoppers who buy the same things are two baskets, not a copy.
        # Nor does a gap or a far value harm a rule.
        harmless = ("duplicate_rows", "mostly_missing", "outlier")
        findings = [finding for finding in done.findings if finding.kind not in harmless]
        notes = [*done.notes, f"The training baskets hold {encoder.width:,} different items."]
        audit = audit_record(dataset, done.plan.features, findings, notes)
        return Prepared(done.plan, done.partition, encoder, audit)

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Any,
        test: pd.DataFrame,
    ) -> Trained:
        model = settings.models[name]
        path, params = kind_of(model, self.name).estimators[self.name], params_of(model, self.name)
        fitted = FittedRules(encoder, build(path, params, {}))
        fitted.fit(training.rows)
        files, count = dump(fitted, by_value=True), len(training.validation.folds)
        with workers_for((training, settings, path, params), settings.compute) as workers:
            folds = list(progress(workers.map(_validate, range(count)), count, f"{name}: folds"))
        validation = pd.DataFrame(folds, dtype=float).mean().to_dict()
        record = {"kind": model.kind, "estimator": path, "params": params, "validation": validation}
        return Trained(record, {"test": fitted.outputs(training.rows.features[:1])}, [files])

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        return select_by_records(settings, training.plan, trained, None)

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: Rows,
    ) -> Evaluation:
        results, tables, listings, warnings = {}, {}, [], []
        for name in selection.models:
            rules = _judged(selection.model(name), test.features)
            results[name] = {"test": _summary(rules)}
            tables[name] = {
                "rules": rules.head(MOST_DRAWN_RULES).to_dict("list") if len(rules) else None
            }
            listings.append(
                Listing(f"rules_{name}", f"The rules of {name}, by lift", rules, shows_rows=False)
            )
            if rules.empty:
                warnings.append(f"{name} found no rule. Lower its min_support or min_confidence.")
        rows = {"train": len(training.rows), "test": len(test)}
        board = leaderboard(
            settings, selection, rows, list(self.headline_metrics), results, warnings
        )
        return Evaluation(board, {"models": tables}, listings)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {name: outputs[name] for name in outputs.dtype.names or ()}


def _item_encoder(plan: Plan, settings: Settings) -> Any:
    from etabli.data.baskets.encoder import ItemEncoder

    if plan.modality.has_columns:  # in a table, each cell is an item
        return ItemEncoder(plan.feature_types, holds_baskets=False, case=plan.table.case)
    return plan.modality.encoder(plan.feature_types, settings.preprocess)


def _validate(
    shared: tuple[TrainingSet, Settings, str, dict[str, Any]], fold: int
) -> dict[str, float]:
    training, settings, path, params = shared
    train, validation = (training.rows[side] for side in training.validation.folds.rows(fold))
    encoder = _item_encoder(training.plan, settings).fit(train.features)
    # A smaller sample has more chance rules, and must not be refused for that.
    miner = build(path, params, {})
    fitted = FittedRules(encoder, miner.set_params(max_rules=10 * miner.max_rules))
    fitted.fit(train)
    return _summary(_judged(fitted, validation.features))


def _judged(model: Any, held_out: pd.DataFrame) -> pd.DataFrame:
    """Each rule's measures on the mined baskets, and again on held-out ones if there are any."""
    from scipy.special import bdtr

    miner, items = model.estimator, model.encoder.items_
    rules = pd.DataFrame(
        {
            "antecedent": [" + ".join(items[item] for item in one) for one, _ in miner.rules_],
            "consequent": [items[item] for _, item in miner.rules_],
            **miner.counts_.measures(),
        }
    )
    if not len(held_out):
        return rules
    counts = miner.count(model.encode(held_out))
    again = counts.measures()
    # Either the confidence fell by more than chance explains, or the antecedent no longer helps.
    fell = bdtr(counts.both, counts.antecedent, rules.confidence) < SIGNIFICANCE
    fails = fell | ((again["lift"] <= 1) & (rules.lift > 1))
    verdict = np.where(counts.antecedent < FEWEST_BASKETS, UNJUDGED, np.where(fails, FAILS, HOLDS))
    return rules.assign(
        **{f"test_{name}": values for name, values in again.items()}, verdict=verdict
    )


def _summary(rules: pd.DataFrame) -> dict[str, float]:
    verdicts = np.asarray(rules.get("verdict", []), str)
    return measure(inputs.Verdicts(len(rules), verdicts[verdicts != UNJUDGED] == HOLDS))
