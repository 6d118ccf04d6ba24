"""The keys of params.yaml, with their types and defaults.

The sentence under each field is its entry in the manual's reference of settings.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from etabli.settings.criteria import Criterion
from etabli.settings.declarations import TASKS
from etabli.settings.field_types import (
    Amount,
    Count,
    ImportPath,
    RawPath,
    Span,
    Sql,
    Text,
    Texts,
    as_list,
    check_criterion,
    normalise_finding,
    require_under_raw,
    without_secret,
)
from etabli.settings.losses import infer_levels

if TYPE_CHECKING:
    TaskName = str
else:
    TaskName = Literal[*TASKS]
StatedType = Literal[
    "number", "category", "boolean", "date", "duration", "tags", "text", "graph", "tree", "molecule"
]
# An "array" cell is an image, a spectrogram or a signal. A "node" cell points to a row's
# neighbours in a graph.
ColumnType = Literal[StatedType, "array", "node"]
Medium = Literal["image", "signal"]
DateOrder = Literal["day_first", "month_first"]
Case = Literal["merge", "keep"]
BasketLayout = Literal["baskets", "pairs", "columns"]
Encoding = Literal["target"]
Scale = Literal["minmax", "standard", "none"]

CUTOFF = "cutoff"  # the column of times in a table that data.events builds
FIXED_WIDTH, EVERY_COLUMN = "fixed", "*"
DOUBLE_COLON = "::"  # the separator of MovieLens
BEST, CHAMPION = "best", "champion"  # what --model takes besides a model's name
RESERVED_NAME = f"a model can't be named {BEST}, since `--model {BEST}` means the best. Rename it."
STREAMED_SQL = {"query_mb": 1_000, "query_seconds": 86_400, "joined_rows": 2_000_000_000}
METRIC_NAME = re.compile(r"[^\W\d_]\w{0,63}")
MODEL_NAME = re.compile(r"[^\W\d_][\w-]{0,63}")


Direction = Literal["increasing", "decreasing"]
Repeats = Literal["sum", "mean", "last"]
Gaps = Literal["zero", "unknown"]
Origins = Literal["shared", "each_series"]


class Section(BaseModel):
    """A part of params.yaml, which is immutable and refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, given: Any) -> Any:
        """Drop the known keys whose value is empty, so that they take their defaults."""
        if isinstance(given, dict):
            known = cls.model_fields
            return {k: v for k, v in given.items() if v is not None or k not in known}
        return given


class Limits(Section):
    """The sizes past which data is refused, so that a wrong file fails quickly."""

    _size_key: str | None = PrivateAttr(None)
    file_mb: float = Field(default=4_000, gt=0)
    """The largest file that is read, in megabytes."""
    decompressed_mb: float = Field(default=4_000, gt=0)
    """The largest size to which a compressed file may expand, in megabytes."""
    columns: Count = 20_000
    """The most columns in a table."""
    classes: Count = 1_000
    """The most classes in a target."""
    empty_cells: Count = 5_000_000
    """The most empty cells in a table that is under 2% full, such as a workbook with one distant
    cell, JSON with new keys in every row, or a sparse ARFF or LibSVM file."""
    nodes: Count = 100_000
    """The most nodes in one graph or tree that is a row of the data."""
    depth: Count = 20_000
    """The most levels in a tree."""
    atoms: int = Field(default=1_000, ge=1, le=5_000)
    """The most atoms in a molecule. It can't exceed 5,000, since RDKit's stack ends near there."""
    joined_rows: Count = 20_000_000
    """The most rows that one join of `data.query` may produce. With `data.streaming`, it is two
    billion by default."""
    query_mb: Count = 4_000
    """The most memory that `data.query` may use, in megabytes. With `data.streaming` it spills to
    disk, and by default uses 1,000."""
    query_seconds: float = Field(default=600, gt=0)
    """The longest time that `data.query` may take, in seconds. With `data.streaming`, it is a day
    by default."""
    streamed_mb: float = Field(default=1_000_000, gt=0)
    """With `data.streaming`, the largest file that is read in pieces, in megabytes once it is
    decompressed."""
    sample_rows: int = Field(default=100_000, ge=100)
    """With `data.streaming`, the size of the samples that are held in memory."""

    def for_streaming(self) -> Self:
        """Return the limits for a table that is read in pieces, and for SQL that spills to disk."""
        sizes = dict.fromkeys(("file_mb", "decompressed_mb"), self.streamed_mb)
        unstated = {key: STREAMED_SQL[key] for key in STREAMED_SQL.keys() - self.model_fields_set}
        limits = self.model_copy(update=sizes | unstated)
        limits._size_key = "streamed_mb"
        return limits

    def name_size_limit(self, key: str) -> str:
        """Return the setting that holds this limit on a file's size, for a message."""
        return f"data.limits.{self._size_key or key}"


class ReadOptions(Section):
    """How to read a file. Each key is needed only where the file itself leaves a doubt."""

    header: bool | None = None
    """Whether the first row names the columns. By default this is inferred."""
    separator: str | None = None
    """What separates the fields: one character, `::`, `tab`, `whitespace`, or `fixed` for columns
    of fixed width. By default this is inferred."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default this is inferred."""
    encoding: str | None = None
    """The text encoding, for a file that is not in UTF-8, UTF-16 or cp1252."""
    sheet: Text | None = None
    """The sheet of a workbook. By default it is the sheet whose header has the target."""
    date_order: DateOrder | None = None
    """The order of day and month in a date such as 04/05/2024. By default this is inferred."""
    short_rows: Literal["fill"] | None = None
    """Write `fill` if the file's rows leave off their empty last cells."""
    limits: Limits = Limits()
    """The sizes past which data is refused."""

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, separator: str) -> str:
        """Translate a separator's name, such as tab, and refuse one of several characters."""
        separator = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}.get(
            separator, separator
        )
        is_character = len(separator) == 1 and separator not in '"\r\n'
        if not is_character and separator not in (FIXED_WIDTH, DOUBLE_COLON):
            raise ValueError('write one character such as ";", or tab, whitespace or fixed')
        return separator

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        """Refuse an encoding that Python does not know."""
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is no encoding. Try utf-8, utf-16 or cp1252") from None
        return encoding


class Database(Section):
    """Where `etabli refresh` takes the snapshot from."""

    url: Annotated[str, without_secret("Give the whole URL in ETABLI_DATABASE_URL")]
    """The database's SQLAlchemy URL, without its password."""
    query: Sql
    """The query whose result is kept as the study's data."""


class Events(Section):
    """A question about an event log. The table gets one row for each entity and cut-off."""

    table: Texts = []
    """The log, named after its file without the extension. With a list, the first is the main log.
    By default it is the only file with several rows for an entity."""
    entity: Text
    """The column that says whose event it is, such as a customer's id."""
    time: Text | dict[Text, Text]
    """The column with each event's time. For logs that name it differently, write it by table."""
    cutoffs: Span | Annotated[list[Text], Field(min_length=1)] = "1 month"
    """The step between cut-offs, or a list of dates."""
    horizon: Span
    """The length of the label window, which starts at the cut-off."""
    label: Sql
    """A SQL aggregate over the entity's events in that window. `data.target` names its result."""
    active: Span | None = None
    """Only the entities with an event this recently get a row. By default any earlier event will
    do."""
    features: dict[Text, Sql] = {}
    """Further features, as SQL aggregates over the events before the cut-off."""
    windows: list[Span] = []
    """The periods before the cut-off that features are computed over. By default they suit the
    horizon."""
    where: Sql | None = None
    """A SQL condition that chooses the events of the main log."""


class Data(ReadOptions):
    """The section `data`: where the data is, how to read it, and the role of each column."""

    path: RawPath | Annotated[list[RawPath], Field(min_length=1)] | None = None
    """The file or folder of data, under `data/raw/`. A list or a glob stacks several files."""
    environment: str | None = None
    """For reinforcement learning, a Gymnasium id or the import path of your environment."""
    arguments: dict[str, Any] = {}
    """The keyword arguments of the environment, such as `{is_slippery: false}`."""
    max_steps: Count | None = None
    """The step at which an episode is cut short. By default it is the environment's own limit, or
    500."""
    target: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    """The column to predict, or a list of columns. In clustering, anomaly detection and reduction
    it names known labels, which are only used to score the models."""
    tags: str | None = Field(default=None, min_length=1)
    """The character that separates the tags in each cell of a multi-label target."""
    positive: Text | None = None
    """The class that precision, recall and costs are about. By default it is yes, true or 1, and
    for other classes the rarer one."""
    id: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    """The column that identifies each row, or a list of columns. They are never features."""
    ignore: Texts = []
    """The columns that no model sees."""
    missing: Texts | dict[Text, Texts] = []
    """Further missing-value codes. A list applies to all columns, and `{"*": [n.a.], pdays: [-1]}`
    gives codes by column."""
    last_year: dict[Text, Annotated[int, Field(ge=1600, le=2200)]] = {}
    """For each date column with two-digit years, the latest year that they may stand for. By
    default it is 2049."""
    not_missing: Texts = []
    """Values such as `NA` that are real categories, and not missing values."""
    types: dict[Text, StatedType] = {}
    """The type of each column whose inferred type is wrong."""
    case: Case = "merge"
    """Whether categories that differ only in letter case are merged or kept apart."""
    layout: BasketLayout | None = None
    """For association rules, how the file lists the baskets. By default this is inferred."""
    basket: Texts = []
    """For association rules with one row for each item, the columns that identify a basket."""
    item: Text | None = None
    """For recommendation, and for association rules with one row for each item, the column that
    names the item."""
    user: Text | None = None
    """For recommendation, the column that names the user."""
    reorders: bool = False
    """For recommendation, whether items that a user already has may be recommended again."""
    medium: Medium | None = None
    """Whether the arrays of a `.npz` file are images or signals. By default this is inferred."""
    side: int | None = Field(default=None, ge=4, le=1024)
    """The longer side of the stored images in pixels, or the number of frames of a sound."""
    weight: Text | None = None
    """The column that gives each row's sample weight. It is never a feature. For recommendation, it
    is the strength of each interaction."""
    exposure: Text | None = None
    """The column, such as the years insured, over which the target was counted or summed. A
    prediction is proportional to it, and it is never a feature."""
    streaming: bool = False
    """Whether to learn from a table without ever holding it in memory. `etabli init` writes it for
    large data."""
    query: Sql | None = None
    """A SQL query that builds the table from the files in `data/raw/`."""
    events: Events | None = None
    """A question about an event log, from which the table is built."""
    database: Database | None = None
    """The database that the data is a snapshot of."""
    where: Sql | None = None
    """A SQL condition that chooses the rows to study."""
    derive: dict[Text, Sql] = {}
    """New columns, each computed from its own row by a SQL expression."""
    edges: RawPath | None = None
    """The file of edges, where the rows are the nodes of one graph."""
    series: Texts = []
    """For forecasting, the columns that identify a series."""
    known: Texts = []
    """For forecasting, the covariates whose future values are known, such as prices."""
    season: Count | None = None
    """For forecasting, the number of periods in a season, or 1 for none. By default this is
    inferred."""
    period: str | None = None
    """For forecasting, first group the rows by `hour`, `day`, `week`, `month`, `quarter` or `year`,
    or by a part of an hour such as `15 minutes`."""
    repeats: Repeats | None = None
    """For forecasting, how to combine the target of several rows in one period."""
    gaps: Gaps | None = None
    """For forecasting, whether the target of a period with no row is zero or unknown."""
    totals: list[Texts] = []
    """For forecasting, the sums to forecast too. `[[store], []]` adds a total for each store, and
    the grand total."""

    @field_validator("period")
    @classmethod
    def _check_period(cls, period: str | None) -> str | None:
        """Refuse a period that is neither a unit of the calendar nor a whole part of an hour."""
        minutes = [f"{count} minutes" for count in range(2, 31) if 60 % count == 0]
        if period not in (
            None,
            "minute",
            "hour",
            "day",
            "week",
            "month",
            "quarter",
            "year",
            *minutes,
        ):
            raise ValueError("write hour, day, week, month, quarter, year, or such as 15 minutes")
        return period

    @field_validator("path", mode="before")
    @classmethod
    def _require_each_under_raw(cls, path: Any) -> Any:
        """Refuse a list of paths if one is outside data/raw/.

        This runs before the union is tried, whose first complaint would be that a list is not text.
        """
        for listed_path in path if isinstance(path, list) else ():
            require_under_raw(str(listed_path))
        return path

    @property
    def targets(self) -> list[str]:
        """Return the target columns as a list, which is empty if there is no target."""
        return list(as_list(self.target))

    @property
    def ids(self) -> list[str]:
        """Return the columns of data.id as a list, which is empty if there is none."""
        return list(as_list(self.id))

    @property
    def missing_codes(self) -> dict[str, list[str]]:
        """Give data.missing by column, whichever way it was written."""
        return self.missing if isinstance(self.missing, dict) else {EVERY_COLUMN: self.missing}

    @property
    def has_several_targets(self) -> bool:
        """Return whether there are several target columns, or one column of tags."""
        return len(self.targets) > 1 or bool(self.tags)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        """Refuse keys that contradict each other, such as both a path and an environment."""
        if bool(self.path or self.query) == (self.environment is not None):
            raise ValueError("give a path, or for reinforcement learning an environment, not both")
        if not self.environment and (self.arguments or self.max_steps):
            raise ValueError("arguments and max_steps are for an environment. Remove them")
        if self.edges and not self.id:
            raise ValueError("edges needs id. Set it to the column that identifies each node")
        if self.edges and len(self.ids) > 1:
            raise ValueError("edges needs one column as id, which its ends refer to")
        if self.events and (self.query or self.edges or self.tags or len(self.targets) != 1):
            raise ValueError(
                "events needs one target, which names its label, such as churned. It takes no "
                "query, edges or tags"
            )
        if self.tags and len(self.targets) != 1:
            raise ValueError("tags is for one target, whose cells list labels. Name it in target")
        return self


class Reduce(Section):
    """A dimensionality reduction in front of every model."""

    kind: str
    """The kind of reducer, such as `pca`, or an import path."""
    params: dict[str, Any] = {}
    """The reducer's hyperparameters."""


class Step(Section):
    """One of the user's own preprocessing steps."""

    kind: ImportPath
    """The import path of a function or of a scikit-learn transformer."""
    params: dict[str, Any] = {}
    """The keyword arguments of the function, or of the transformer's constructor."""
    columns: Text | list[Text] | None = None
    """The columns that the step receives and replaces. A single name gives it a Series, which a
    text vectoriser needs."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_path(cls, given: Any) -> Any:
        """Read a bare import path as a step with that kind."""
        return {"kind": given} if isinstance(given, str) else given


class Preprocess(Section):
    """The section `preprocess`: how columns are turned into features."""

    scale: Scale = "minmax"
    """How numbers are scaled."""
    max_categories: int = Field(default=50, ge=2)
    """The most one-hot columns for one categorical column."""
    max_words: Count = 20_000
    """The size of the vocabulary of one text column."""
    reduce: Reduce | None = None
    """A dimensionality reduction that is applied in front of every model."""
    bins: int = Field(default=8, ge=2)
    """In reinforcement learning, the number of bins into which a tabular agent cuts each continuous
    observation."""
    steps: Annotated[list[Step], BeforeValidator(as_list)] = []
    """Your own feature-engineering functions and transformers, in order."""
    target: Literal["log"] | None = None
    """Write `log` to learn log(1 + y) for a skewed regression target."""
    text: str | None = Field(default=None, min_length=1)
    """A pretrained sentence encoder that embeds every text column."""


class Split(Section):
    """The section `split`: which rows are held out as the test set."""

    test_size: float = Field(default=0.2, ge=0, lt=1)
    """The share of the rows that is held out as the test set."""
    method: Literal["random", "hash"] = "random"
    """How test rows are chosen. With `hash`, a row stays on its side when other rows are added.
    `etabli init` writes `hash` where the table is large enough."""
    test_path: RawPath | None = None
    """A separate file of test rows, under `data/raw/`."""
    test_rows: RawPath | None = None
    """A file that pins which rows are the test set. `etabli run` writes it when labels are added
    after `etabli predict --uncertain`."""
    group: Text | None = None
    """The column, such as a patient, whose rows must all be on one side of every split."""
    time: Text | None = None
    """The column of time. The test set is then the latest rows."""
    gap: Span | Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """With `split.time`, training rows this close before the test, or before a fold, are left out.
    Write how far a label looks ahead, such as `60 days`, or a number if the time is one."""
    test_from: Text | None = None
    """With `split.time`, the test is the rows from this time on."""
    horizon: Count | None = None
    """For forecasting, the number of periods to forecast."""
    origins: Origins = "shared"
    """For forecasting, whether all series are tested on the same last periods. With `each_series`,
    each is tested on its own last periods, as in forecasting competitions."""
    duplicates: Literal["anywhere", "together"] = "anywhere"
    """Write `together` to keep all copies of a row on one side of every split."""
    training_seeds: int = Field(default=5, ge=1, le=100)
    """In reinforcement learning, how many times each agent is trained."""
    validation_episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    """The validation episodes for each training seed. By default there are 300, or 20 with
    continuous observations."""
    test_episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    """The test episodes for each training seed. By default there are 1,000, or 100 with continuous
    observations."""

    @property
    def is_by_hash(self) -> bool:
        """Return whether a hash chooses the test rows, which a time or a file overrules."""
        return self.method == "hash" and not (self.time or self.test_path or self.test_rows)

    @model_validator(mode="after")
    def _refuse_group_with_time(self) -> Self:
        """Refuse a split by both group and time."""
        if self.test_from and self.test_path:
            raise ValueError("test_from and test_path can't both decide the test. Keep one")
        if self.test_rows and (self.time or self.test_path):
            raise ValueError("test_rows decides the test, so time and test_path can't. Keep one")
        if self.group and self.time:
            raise ValueError("group and time can't both decide the split. Keep one")
        return self


class Validation(Section):
    """The section `validation`: how models are compared without the test set."""

    folds: int = Field(default=5, ge=2)
    """The number of cross-validation folds, or of backtest origins in forecasting."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """A share of the training rows to validate on once, in place of cross-validation."""
    metric: str | None = None
    """The metric that ranks the models and that a hyperparameter search optimises. By default it
    depends on the task."""
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The work that the whole study may take, in approximate seconds of one core."""


class Range(Section):
    """The range of one numeric hyperparameter in a search."""

    low: int | float
    """The lowest value to try."""
    high: int | float
    """The highest value to try."""
    log: bool = False
    """Whether values are drawn on a logarithmic scale."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        """Refuse a range that is reversed, or that is logarithmic and not positive."""
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 with log: true")
        return self


class Search(Section):
    """The hyperparameter search of one model."""

    trials: Count = 30
    """The number of hyperparameter combinations to try."""
    space: dict[str, Range | list[Any]] | None = None
    """For each hyperparameter, a list of choices or a range such as `{low: 1, high: 100, log:
    true}`. By default it is the kind's own search space."""

    @field_validator("space", mode="before")
    @classmethod
    def _check_space(cls, space: Any) -> Any:
        """Refuse a hyperparameter that has neither a range nor a list of choices."""
        for name, values in space.items() if isinstance(space, dict) else ():
            is_range = isinstance(values, dict) and set(values) - {"log"} == {"low", "high"}
            if not is_range and not (isinstance(values, list) and values):
                raise ValueError(
                    f"give {name} a list of choices, or a range: {{low: 1, high: 100, log: true}}"
                )
        return space


class Fairness(Section):
    """The fairness constraint of one model."""

    group: Annotated[Texts, Field(min_length=1)]
    """The column whose groups must be treated alike. With several columns, each combination of
    values is a group."""
    constraint: Literal["equalized_odds", "demographic_parity"] = "equalized_odds"
    """What must be equal between the groups."""
    method: Literal["reweight", "thresholds"] = "reweight"
    """How the constraint is enforced."""


class Privacy(Section):
    """The differential privacy of one model, with its DP-SGD schedule."""

    epsilon: float = Field(gt=0, allow_inf_nan=False)
    """The privacy budget ε. A lower value is more private."""
    delta: float = Field(default=1e-5, gt=0, lt=1)
    """The probability δ with which the guarantee may fail."""
    bounds: dict[Text, Annotated[list[Amount | str], Field(min_length=2, max_length=2)]] = {}
    """The publicly known lowest and highest value of every number and date column."""
    categories: dict[Text, Annotated[Texts, Field(min_length=1)]] = {}
    """The publicly known categories of every categorical column."""
    steps: Count | None = None
    """The number of DP-SGD steps. By default there are 300."""
    batch_share: float | None = Field(default=None, gt=0, le=1)
    """The share of the rows that is sampled for each step. By default it is 0.1."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The learning rate. By default it is 0.3, or with hidden layers 0.02, and proportionally less
    below 2,500 rows."""
    clip: float | None = Field(default=None, gt=0)
    """The norm at which each row's gradient is clipped. By default it is 1."""


class ModelSettings(Section):
    """One entry of the section `models`."""

    kind: str
    """The kind of model, or the import path of a scikit-learn estimator."""
    params: dict[str, Any] = {}
    """The hyperparameters that differ from the kind's defaults."""
    encoding: Annotated[list[Encoding], BeforeValidator(as_list)] = []
    """Write `target` to give this model a target encoding of categories and text."""
    ignore: Texts = []
    """The columns that this model alone does not see."""
    monotone: dict[Text, Direction] = {}
    """The columns of numbers with which the prediction, or the probability of the positive class,
    may only rise (`increasing`) or only fall (`decreasing`)."""
    search: Search | None = None
    """A hyperparameter search for this model."""
    bagging: bool | None = None
    """Whether the model is the average of its cross-validation fits, in place of one final fit. By
    default this depends on the kind."""
    max_rows: int | None = Field(default=None, ge=10)
    """The size of a seeded sample of the training rows to learn from."""
    fairness: Fairness | None = None
    """A fairness constraint for this model."""
    privacy: Privacy | None = None
    """A guarantee of differential privacy for this model."""


class Costs(Section):
    """The cost of one row with each outcome. A gain is a negative cost."""

    fp: Amount = 0
    """The cost of a false positive, that is, a false alarm."""
    fn: Amount = 0
    """The cost of a false negative, that is, a miss."""
    tp: Amount = 0
    """The cost of a true positive."""
    tn: Amount = 0
    """The cost of a true negative."""

    @model_validator(mode="after")
    def _check_errors_cost_more(self) -> Self:
        """Refuse costs under which a wrong prediction is no dearer than the right one."""
        if self.fp <= self.tn or self.fn <= self.tp:
            raise ValueError(
                "an error must cost more than the right answer: fp more than tn, and fn more "
                "than tp, such as {fp: 5, fn: 100}. A gain is a negative cost"
            )
        return self


class OwnMetric(Section):
    """A metric that the user supplies as a function."""

    function: ImportPath
    """The import path of a function of the actual and the predicted values."""
    higher_is_better: bool = True
    """Whether a higher value is better."""
    needs: Literal["predictions", "probabilities"] = "predictions"
    """Whether the function receives predictions or probabilities."""
    params: dict[str, Any] = {}
    """Further keyword arguments of the function."""


class Evaluate(Section):
    """The section `evaluate`: how predictions are decided and scored."""

    threshold: float | str = 0.5
    """The probability from which a row is positive: a number, a metric to optimise such as `f1` or
    `cost`, or a constraint such as `"recall >= 0.95"`."""
    groups: Texts = []
    """The columns whose groups the scores are compared across."""
    require: Annotated[
        list[Annotated[str, AfterValidator(check_criterion)]], BeforeValidator(as_list)
    ] = []
    """Success criteria that the best model must meet, such as `"f1 >= 0.85"`."""
    accept: Annotated[
        list[Annotated[str, AfterValidator(normalise_finding)]], BeforeValidator(as_list)
    ] = []
    """The findings of the audit that you have checked, each as `KIND` or `KIND:COLUMN`."""
    beta: float | None = Field(default=None, gt=0)
    """The β of the metric `f_beta`, which this adds."""
    quantile: float | None = Field(default=None, gt=0, lt=1)
    """The quantile that the metric `pinball` scores in a regression. By default it is that of the
    models' quantile loss."""
    power: float | None = Field(default=None, ge=1, le=2)
    """The power of `tweedie_deviance`. This adds the three deviances. By default it is that of the
    models' loss."""
    contamination: float = Field(default=0.05, gt=0, le=0.5)
    """In anomaly detection, the share of the rows to flag."""
    resamples: int = Field(default=1_000, ge=100)
    """The number of bootstrap resamples behind each confidence interval."""
    costs: Costs | None = None
    """The cost of each outcome of a two-class prediction. This adds the metric `cost`."""
    top: float | None = Field(default=None, gt=0, lt=1)
    """The share of the rows that can be acted on. This adds the metrics `lift` and
    `precision_at_top`."""
    calibrate: Literal["isotonic", "sigmoid"] | None = None
    """The method by which probabilities are calibrated."""
    metrics: dict[str, OwnMetric] = {}
    """Your own metrics, by name."""
    learning_curve: bool | None = None
    """Whether to draw a learning curve. By default it is drawn where it is cheap."""
    show_rows: bool = True
    """Write `false` for a report that shows none of your rows."""

    @field_validator("metrics")
    @classmethod
    def _check_names(cls, metrics: dict[str, OwnMetric]) -> dict[str, OwnMetric]:
        """Refuse a metric's name unless it has only letters, digits and underscores."""
        for name in metrics:
            if not METRIC_NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} can't name a metric. "
                    "Start with a letter, then use letters, digits and _"
                )
        return metrics

    @field_validator("threshold")
    @classmethod
    def _check_threshold(cls, threshold: float | str) -> float | str:
        """Refuse a threshold unless it is a probability, a metric's name or a condition."""
        if isinstance(threshold, str):
            if not threshold.isidentifier() and not 0 <= Criterion.parse(threshold).bound <= 1:
                raise ValueError("the bound must lie between 0 and 1, such as 0.95")
            return threshold
        if not 0 <= threshold <= 1:
            raise ValueError("write a number from 0 to 1, a metric, or a condition")
        return threshold


class Deploy(Section):
    """The section `deploy`: how the best model is prepared for use."""

    refit: bool = False
    """Whether to fit the best model again on the training and the test rows together."""


class Compute(Section):
    """The section `compute`: where the work is done. It affects no result."""

    jobs: Count = Field(default_factory=lambda: min(os.cpu_count() or 1, 6))
    """The number of worker processes. By default there is one for each core, up to 6. Changing it
    changes no result."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where torch runs. It is asked for deterministic kernels, and warns where it has none.
    Changing this reruns nothing."""
    scheduler: Annotated[str, without_secret("Dask's own configuration takes it")] | None = None
    """The address of a Dask scheduler whose workers do the fits."""


class Tracking(Section):
    """The section `tracking`: where the runs are logged."""

    uri: Annotated[str, without_secret("Give the whole URL in MLFLOW_TRACKING_URI")] | None = None
    """The MLflow tracking store, without any password. By default it is `MLFLOW_TRACKING_URI`, or
    else a SQLite file in the study."""
    experiment: Text = Field(default="etabli", min_length=1)
    """The name of the MLflow experiment and of the registered model. `etabli init` writes the
    folder's name."""
    rows: bool = False
    """Whether a tracking store outside the study may receive rows of the data."""


class Settings(Section):
    """The whole of params.yaml, with the folder of the study that it belongs to."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    """The random seed of the split, the folds, every model and the bootstrap."""
    task: TaskName
    """What the study does."""
    data: Data
    """Where the data is, and how to read it."""
    preprocess: Preprocess = Preprocess()
    """How columns are turned into features."""
    split: Split = Split()
    """Which rows are held out as the test set."""
    validation: Validation = Validation()
    """How models are compared before the test set is used."""
    models: dict[str, ModelSettings]
    """The models to train, by name. A name starts with a letter, and has letters, digits, `_` and
    `-`. It can't be `best`."""
    evaluate: Evaluate = Evaluate()
    """How predictions are decided and scored."""
    deploy: Deploy = Deploy()
    """How the best model is prepared for use."""
    compute: Compute = Compute()
    """Where the work is done."""
    tracking: Tracking = Tracking()
    """Where the runs are logged."""
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """Return the folder of the study that these settings were read from."""
        return self._folder

    def of_study(self, folder: Path) -> Self:
        """Return a copy of these settings that belongs to the study in this folder."""
        settings = self.model_copy()
        settings._folder = folder
        return settings

    @model_validator(mode="after")
    def _complete_time_split(self) -> Self:
        """Split a table of events by its cut-offs, and refuse a gap or test date with no time."""
        split = self.split
        if events := self.data.events:
            if split.group or split.test_path or split.time not in (None, CUTOFF):
                raise ValueError(
                    "data.events splits by cut-off. Remove split.group, split.test_path and "
                    "split.time; split.test_from chooses the test"
                )
            # The sections are frozen.
            vars(self)["split"] = split.model_copy(
                update={"time": CUTOFF, "gap": split.gap or events.horizon}
            )
            vars(self)["data"] = self.data.model_copy(update={"id": [events.entity, CUTOFF]})
        elif (split.gap is not None or split.test_from) and not split.time:
            raise ValueError("split.gap and split.test_from need split.time. Name the time column")
        return self

    @model_validator(mode="after")
    def _add_fairness_groups(self) -> Self:
        """Add the group columns of every fairness constraint to evaluate.groups."""
        fairness_columns = (
            name
            for model in self.models.values()
            if model.fairness
            for name in model.fairness.group
        )
        if unlisted := [
            name for name in dict.fromkeys(fairness_columns) if name not in self.evaluate.groups
        ]:
            groups = {"groups": [*self.evaluate.groups, *unlisted]}
            vars(self)["evaluate"] = self.evaluate.model_copy(
                update=groups
            )  # the section is frozen
        return self

    @model_validator(mode="after")
    def _add_levels_of_losses(self) -> Self:
        """Set evaluate.quantile and evaluate.power, where a loss or a named metric needs them."""
        if self.task == "regression":
            named = {
                self.validation.metric,
                *(Criterion.parse(one).metric for one in self.evaluate.require),
            }
            levels = infer_levels(
                [model.params for model in self.models.values()], named, self.evaluate.quantile
            )
            missing = {
                key: level for key, level in levels.items() if getattr(self.evaluate, key) is None
            }
            vars(self)["evaluate"] = self.evaluate.model_copy(update=missing)
        return self

    @property
    def has_several_targets(self) -> bool:
        """Return whether there are several target columns, or one column of tags."""
        return self.data.has_several_targets

    @field_validator("models", mode="before")
    @classmethod
    def _check_names(cls, models: Any) -> Any:
        """Refuse an empty section `models`, and names that can't be folders or DVC stages."""
        if not isinstance(models, dict) or not models:
            raise ValueError("give at least one model, such as forest: {kind: random_forest}")
        # A name becomes a DVC stage and a folder, on file systems that may ignore case.
        for name in models:
            if not isinstance(name, str) or not MODEL_NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} can't name a model. Start with a letter, "
                    "then use letters, digits, _ and -"
                )
        if len({name.lower() for name in models}) < len(models):
            raise ValueError("two names differ only in letter case. Rename one")
        return models
