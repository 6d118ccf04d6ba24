"""Association rules: finding items that go together, and testing that on held-out baskets."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.audit.findings import build_audit_record
from etabli.data.dataset import Dataset
from etabli.data.free_form import FREE_FORM
from etabli.data.modality import make_modality
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation, Listing
from etabli.engine.fold_trainer import FoldTrainer
from etabli.engine.preparation import Prepared, prepare_table
from etabli.engine.search import Params
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.trainer import Outcome, Split
from etabli.metrics import inputs
from etabli.metrics.registry import measure
from etabli.models.fitted import FittedRules
from etabli.settings.sections import Settings

FEWEST_BASKETS = 5  # a rule is judged only if this many held-out baskets have its antecedent
SIGNIFICANCE = 0.05
HOLDS, FAILS, UNJUDGED = "holds", "does not hold", "too few baskets"
MOST_DRAWN_RULES = 2_000


class RuleTrainer(FoldTrainer):
    """The trainer of one miner of association rules."""

    def fit_split(self, params: Params, split: Split) -> FittedRules:
        """Mine the split's rules. A fold is allowed ten times as many as the model that is kept."""
        # A fold has fewer baskets, so it finds more rules by chance. That must not stop the run.
        overrides = {} if split.is_kept else {"max_rules": 10 * self.estimator(params).max_rules}
        fitted: FittedRules = super().fit_split(params | overrides, split)
        return fitted

    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Any:
        """Fit an encoder of items on these rows, and mine their rules."""
        encoder = _make_item_encoder(self.training.plan, self.settings).fit(rows.features)
        fitted = FittedRules(encoder, self.estimator(params))
        fitted.fit(rows)
        return fitted

    def kept_outcome(self, model: FittedRules) -> Outcome:
        """Save one prediction, from which a logged model takes the types of its outputs."""
        return Outcome({"test": model.outputs(self.training.rows.features[:1])})

    def validated(self, model: FittedRules, train: np.ndarray, validation: np.ndarray) -> Outcome:
        """Return the number of rules, and the share that hold in the fold's held-out baskets."""
        return Outcome(
            scores=_summarise_rules(_judge_rules(model, self.training.rows[validation].features))
        )


class RuleMining(Task):
    """The task `rules`, on baskets or on a table whose cells are the items."""

    name = "rules"
    target_type = None
    modality = "baskets"
    trainer = RuleTrainer
    also_scored_by = (inputs.Verdicts,)
    headline_metrics = ("rule_count", "holding_share")

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """For a table, set data.layout in `params` and give the miners stricter limits."""
        if plan.modality.has_columns:
            params["data"]["layout"] = "columns"
            # Every row has an item from every column, so many more itemsets are frequent.
            for model in params["models"].values():
                model.get("params", {}).update(min_support=0.05, min_confidence=0.8, max_items=3)

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split and audit the baskets, and fit the encoder of items.

        A table's text, graphs, trees and molecules are ignored. Raise EtabliError if there are
        fewer than two different items.
        """
        columns = dataset.schema.columns
        texts = [name for name, column in columns.items() if column.type in FREE_FORM]
        ignored = settings.data.ignore + (
            texts if make_modality(dataset.schema).has_columns else []
        )
        data = settings.data.model_copy(update={"ignore": ignored})
        preparation = prepare_table(dataset, settings.model_copy(update={"data": data}))
        encoder = _make_item_encoder(preparation.plan, settings).fit(preparation.train)
        if encoder.width < 2:
            raise EtabliError(
                "the baskets hold fewer than two different items, so no rule can be found. "
                "Check that data.separator is the character between the items."
            )
        # Two shoppers who buy the same things are two baskets, not duplicates. Missing values
        # and outliers do not harm a rule either.
        harmless = ("duplicate_rows", "mostly_missing", "outlier")
        findings = [finding for finding in preparation.findings if finding.kind not in harmless]
        notes = [
            *preparation.notes,
            f"The training baskets hold {encoder.width:,} different items.",
        ]
        audit = build_audit_record(dataset, preparation.plan.features, findings, notes)
        return Prepared(
            preparation.plan, preparation.partition, encoder, audit, preparation.findings
        )

    def evaluate(self, finished: Finished) -> Evaluation:
        """Test each model's rules on the test baskets, and list them."""
        results, tables, listings, warnings = {}, {}, [], []
        for name in finished.selection.models:
            rules = _judge_rules(finished.model(name), finished.test.features)
            results[name] = {"test": _summarise_rules(rules)}
            tables[name] = {
                "rules": rules.head(MOST_DRAWN_RULES).to_dict("list") if len(rules) else None
            }
            listings.append(
                Listing(f"rules_{name}", f"The rules of {name}, by lift", rules, shows_rows=False)
            )
            if rules.empty:
                warnings.append(f"{name} found no rule. Lower its min_support or min_confidence.")
        return Evaluation(self.board(finished, results, warnings), {"models": tables}, listings)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return one column per field of the model's structured outputs."""
        return {name: outputs[name] for name in outputs.dtype.names or ()}


def _make_item_encoder(plan: Plan, settings: Settings) -> Any:
    """Return an unfitted encoder that turns baskets, or a table's rows, into sets of items."""
    from etabli.data.baskets.encoder import ItemEncoder

    if plan.modality.has_columns:  # in a table, each cell is an item
        return ItemEncoder(plan.feature_types, holds_baskets=False, case=plan.table.case)
    return plan.modality.encoder(plan.feature_types, settings.preprocess)


def _judge_rules(model: Any, held_out: pd.DataFrame) -> pd.DataFrame:
    """Return a table of the rules, with their support, confidence and lift where mined.

    If there are held-out baskets, it also has those measures on them, and each rule's verdict.
    """
    from scipy.special import bdtr

    miner, items = model.estimator, model.encoder.items_
    rules = pd.DataFrame(
        {
            "antecedent": [
                " + ".join(items[item] for item in antecedent) for antecedent, _ in miner.rules_
            ],
            "consequent": [items[item] for _, item in miner.rules_],
            **miner.counts_.measures(),
        }
    )
    if not len(held_out):
        return rules
    counts = miner.count(model.encode(held_out))
    test_measures = counts.measures()
    # Either the confidence fell by more than chance explains, or the antecedent no longer helps.
    fell = bdtr(counts.both, counts.antecedent, rules.confidence) < SIGNIFICANCE
    fails = fell | ((test_measures["lift"] <= 1) & (rules.lift > 1))
    verdict = np.where(counts.antecedent < FEWEST_BASKETS, UNJUDGED, np.where(fails, FAILS, HOLDS))
    return rules.assign(
        **{f"test_{name}": values for name, values in test_measures.items()}, verdict=verdict
    )


def _summarise_rules(rules: pd.DataFrame) -> dict[str, float]:
    """Return the number of rules, and the share of the judged ones that hold."""
    verdicts = np.asarray(rules.get("verdict", []), str)
    return measure(inputs.Verdicts(len(rules), verdicts[verdicts != UNJUDGED] == HOLDS))
