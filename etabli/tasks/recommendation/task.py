"""The recommendation task: listing the items that each user is the most likely to choose next."""

from importlib.util import find_spec
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.terminal import say
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.measurements import Groups
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.weighted import Scorer, score_unweighted
from etabli.models.factory import import_model_class, resolve_params
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.recommendation.evaluation import Test
from etabli.tasks.recommendation.held_out import make_user_rows
from etabli.tasks.recommendation.preparation import prepare_interactions
from etabli.tasks.recommendation.selection import Validation
from etabli.tasks.recommendation.trainer import ListTrainer

MOST_PROPOSED_EASE_ITEMS = 6_000  # its time grows with the cube of the items
MOST_FOLDED_ROWS, FOLDS, HOLDOUT = 1_000_000, 3, 0.1


class Recommendation(Task):
    """The task `recommendation`, whose models rank the whole catalogue for each user."""

    name = "recommendation"
    target_type = None
    modality = "interactions"
    trainer = ListTrainer
    ranked_by = (inputs.Lists,)
    headline_metrics = ("ndcg", "recall", "hit_rate", "catalogue_coverage")
    _validation: Validation  # set by `choices`, which the select stage calls first

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the kinds that suit the catalogue's size, and whose library is installed."""
        has_few_items = dataset.rows[plan.table.targets[0]].nunique() <= MOST_PROPOSED_EASE_ITEMS
        if not (has_als := bool(find_spec("implicit"))):
            say('als is left out. It needs: pip install ".[recommendation]"')
        return ["baseline", "item_knn", *["ease"] * has_few_items, *["als"] * has_als, "ensemble"]

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:
        """Write three folds into `params`, or one holdout for very many interactions."""
        is_large = len(dataset.rows) > MOST_FOLDED_ROWS
        params["validation"] = {"holdout": HOLDOUT} if is_large else {"folds": FOLDS}

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Ask for a refit if the test is the latest period, whose new items users need the most."""
        if plan.time:
            params["deploy"] = {"refit": True}

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Also refuse a catalogue that is larger than the model's limit."""
        super().check_model(name, settings, training)
        if (model := settings.models[name]).kind == "ease":
            most = import_model_class(model, self.name)(
                **resolve_params(model, self.name)
            ).max_items
            if (items := training.rows.targets.iloc[:, 0].nunique()) > most:
                raise EtabliError(
                    f"models.{name}: EASE holds a number for every pair of items, and {items:,} "
                    f"items are over its limit of {most:,}. Use item_knn or als, or raise "
                    f"models.{name}.params.max_items."
                )

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split the interactions, and list the catalogue."""
        return prepare_interactions(dataset, settings)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Return each model's scores over the users of all the folds, and an ensemble's weights."""
        metric, models = str(self.ranking_metric(settings, training.plan)), {}
        self._validation = Validation(training, trained, settings.data.reorders, metric)
        if not len(users := self._validation.held_out.users):
            raise EtabliError(
                "no user of the validation folds has both a history and a new item. Give more "
                "interactions for each user, or raise validation.holdout."
            )
        for name, model in trained.items():
            judged, weights = self._validation.judge(name)
            scores: Any = score_unweighted(judged, len(users))
            models[name] = Choice(kind=model.record["kind"], validation=scores, weights=weights)
        return models, []

    def validation_scorer(self, finished: Finished) -> tuple[Scorer, Rows]:
        """Return a scorer of the best model's lists in validation, and a row for each list."""
        judged, _ = self._validation.judge(finished.selection.best)
        return judged, make_user_rows(self._validation.held_out.users)

    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model's lists for the users of the test."""
        measured, selection = (test := Test(finished)).measure(), finished.selection
        results = {
            name: measured.of(name, selection.metric, finished.rivals)
            | {"by_history": test.score_by_history(name)}
            for name in selection.models
        }
        board = self.board(finished, results, measured.small_test_warning(unit="user"))
        board["rows"] |= {"users": len(measured.test), "items": len(test.catalogue.items)}
        tables = {name: finished.trained[name].curves for name in results}
        return Evaluation(board, {"models": tables}, [test.list_examples()])

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: Any,
        evaluate: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        """Return `outputs`, which are judged lists and score themselves."""
        judged: Scorer = outputs
        return judged
