"""The keys of params.yaml, with their types and defaults."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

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

from etabli.core.errors import choices
from etabli.core.finding_kinds import BLOCKING, FindingKind
from etabli.core.urls import secrets_in
from etabli.settings.criteria import Criterion
from etabli.settings.declarations import TASKS

if TYPE_CHECKING:
    TaskName = str
else:
    TaskName = Literal[*TASKS]
StatedType = Literal[
    "number", "category", "boolean", "date", "duration", "tags", "text", "graph", "tree", "molecule"
]
# An array is an image, a spectrogram or a signal. A node leads to a row's neighbours.
ColumnType = Literal[StatedType, "array", "node"]
Medium = Literal["image", "signal"]
DateOrder = Literal["day_first", "month_first"]
Case = Literal["merge", "keep"]
BasketLayout = Literal["baskets", "pairs", "columns"]
Encoding = Literal["target"]
Scale = Literal["minmax", "standard", "none"]

FIXED_WIDTH, EVERY_COLUMN = "fixed", "*"
BEST, CHAMPION = "best", "champion"  # what --model takes besides a model's name
RESERVED_NAME = f"a model can't be named {BEST}, since `--model {BEST}` means the best. Rename it."
METRIC_NAME = re.compile(r"[^\W\d_]\w{0,63}")
MODEL_NAME = re.compile(r"[^\W\d_][\w-]{0,63}")


def _as_text(value: Any) -> Any:
    """YAML reads a label such as 1 or true as a number or a boolean; a file holds it as text."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | dict) else [value]


def _under_raw(path: str) -> str:
    parts = PurePosixPath(path).parts
    if parts[:2] != ("data", "raw") or ".." in parts:
        raise ValueError(
            f"{path!r} is outside data/raw/, where DVC would not see it change. "
            "Copy the file there and write data/raw/ before its name"
        )
    return path


def _condition(text: str) -> str:
    Criterion.parse(text)
    return text


def _finding(text: str) -> str:
    kind, colon, column = (part.strip() for part in text.partition(":"))
    if kind not in get_args(FindingKind):
        raise ValueError(f"{kind!r} is no kind of finding. {choices(kind, BLOCKING).rstrip('.')}")
    return kind + colon + column


def _import_path(path: str) -> str:
    if "." not in path or not all(part.isidentifier() for part in path.split(".")):
        raise ValueError(
            f"{path!r} is no import path. For add_ratios in custom/features.py, "
            "write custom.features.add_ratios"
        )
    return path


def _no_secret(advice: str) -> AfterValidator:
    def check(url: str) -> str:
        if secrets_in(url):
            raise ValueError(f"this file is committed, so leave the password out. {advice}")
        return url

    return AfterValidator(check)


ImportPath = Annotated[str, AfterValidator(_import_path)]
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Sql = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
RawPath = Annotated[str, AfterValidator(_under_raw)]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = cls.model_fields
            return {k: v for k, v in given.items() if v is not None or k not in known}
        return given


class Limits(Section):
    file_mb: float = Field(default=4_000, gt=0)
    decompressed_mb: float = Field(default=4_000, gt=0)
    columns: Count = 20_000
    classes: Count = 1_000
    empty_cells: Count = 5_000_000
    nodes: Count = 100_000  # of one graph or tree
    depth: Count = 20_000
    atoms: int = Field(default=1_000, ge=1, le=5_000)  # RDKit's stack ends not far beyond
    joined_rows: Count = 20_000_000
    query_mb: Count = 4_000
    query_seconds: float = Field(default=600, gt=0)


class ReadOptions(Section):
    """How to read a file. Each key is needed only where the file itself leaves a doubt."""

    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: Text | None = None
    date_order: DateOrder | None = None
    short_rows: Literal["fill"] | None = None
    limits: Limits = Limits()

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str) -> str:
        separator = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}.get(
            separator, separator
        )
        if separator != FIXED_WIDTH and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError('write one character such as ";", or tab, whitespace or fixed')
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is no encoding. Try utf-8, utf-16 or cp1252") from None
        return encoding


class Database(Section):
    """Where `etabli refresh` takes the snapshot from."""

    url: Annotated[str, _no_secret("Give the whole URL in ETABLI_DATABASE_URL")]
    query: Sql


class Data(ReadOptions):
    path: RawPath | Annotated[list[RawPath], Field(min_length=1)] | None = None
    environment: str | None = None
    arguments: dict[str, Any] = {}
    max_steps: Count | None = None
    target: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    tags: str | None = Field(default=None, min_length=1)  # between the labels of a target's cell
    positive: Text | None = None
    id: Text | None = None
    ignore: Texts = []
    missing: Texts | dict[Text, Texts] = []  # by column, EVERY_COLUMN stands for all
    last_year: dict[Text, Annotated[int, Field(ge=1600, le=2200)]] = {}  # of two-digit years
    not_missing: Texts = []
    types: dict[Text, StatedType] = {}
    case: Case = "merge"
    layout: BasketLayout | None = None
    basket: Texts = []
    item: Text | None = None
    medium: Medium | None = None
    side: int | None = Field(default=None, ge=4, le=1024)
    weight: Text | None = None
    query: Sql | None = None
    database: Database | None = None
    where: Sql | None = None
    derive: dict[Text, Sql] = {}
    edges: RawPath | None = None
    series: Texts = []
    known: Texts = []
    season: Count | None = None

    @field_validator("path", mode="before")
    @classmethod
    def _each_under_raw(cls, path: Any) -> Any:
        """Before the union, whose first complaint about a list would be that it is no text."""
        for one in path if isinstance(path, list) else ():
            _under_raw(str(one))
        return path

    @property
    def targets(self) -> list[str]:
        return list(_as_list(self.target))

    @property
    def missing_codes(self) -> dict[str, list[str]]:
        """Give data.missing by column, whichever way it was written."""
        return self.missing if isinstance(self.missing, dict) else {EVERY_COLUMN: self.missing}

    @property
    def has_several_targets(self) -> bool:
        return len(self.targets) > 1 or bool(self.tags)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path or self.query) == (self.environment is not None):
            raise ValueError("give a path, or for reinforcement learning an environment, not both")
        if not self.environment and (self.arguments or self.max_steps):
            raise ValueError("arguments and max_steps are for an environment. Remove them")
        if self.edges and not self.id:
            raise ValueError("edges needs id: the column whose values the edges' ends are")
        if self.tags and len(self.targets) != 1:
            raise ValueError("tags is for one target, whose cells list labels. Name it in target")
        return self


class Reduce(Section):
    kind: str
    params: dict[str, Any] = {}


class Step(Section):
    kind: ImportPath
    params: dict[str, Any] = {}
    columns: Text | list[Text] | None = None  # a lone name gives it a Series, as text needs

    @model_validator(mode="before")
    @classmethod
    def _a_path_is_enough(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given


class Preprocess(Section):
    scale: Scale = "minmax"
    max_categories: int = Field(default=50, ge=2)
    max_words: Count = 20_000
    reduce: Reduce | None = None
    bins: int = Field(default=8, ge=2)
    steps: Annotated[list[Step], BeforeValidator(_as_list)] = []
    target: Literal["log"] | None = None
    text: str | None = Field(default=None, min_length=1)  # a pretrained sentence encoder


class Split(Section):
    test_size: float = Field(default=0.2, ge=0, lt=1)
    method: Literal["random", "hash"] = "random"
    test_path: RawPath | None = None
    group: Text | None = None
    time: Text | None = None
    horizon: Count | None = None
    duplicates: Literal["anywhere", "together"] = "anywhere"
    training_seeds: int = Field(default=5, ge=1, le=100)
    validation_episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    test_episodes: int | None = Field(default=None, ge=1, le=1_000_000)

    @property
    def is_by_hash(self) -> bool:
        """A time or a test file says by itself where the test begins."""
        return self.method == "hash" and not self.time and not self.test_path

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.group and self.time:
            raise ValueError("group and time can't both decide the split. Keep one")
        return self


class Validation(Section):
    folds: int = Field(default=5, ge=2)
    holdout: float | None = Field(default=None, gt=0, lt=1)
    metric: str | None = None
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Range(Section):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 with log: true")
        return self


class Search(Section):
    trials: Count = 30
    space: dict[str, Range | list[Any]] | None = None

    @field_validator("space", mode="before")
    @classmethod
    def _ranges_or_choices(cls, space: Any) -> Any:
        for name, values in space.items() if isinstance(space, dict) else ():
            is_range = isinstance(values, dict) and set(values) - {"log"} == {"low", "high"}
            if not is_range and not (isinstance(values, list) and values):
                raise ValueError(
                    f"give {name} a list of choices, or a range: {{low: 1, high: 100, log: true}}"
                )
        return space


class Fairness(Section):
    group: Annotated[Texts, Field(min_length=1)]  # of several columns, each combination is one
    constraint: Literal["equalized_odds", "demographic_parity"] = "equalized_odds"
    method: Literal["reweight", "thresholds"] = "reweight"


class Privacy(Section):
    epsilon: float = Field(gt=0, allow_inf_nan=False)
    delta: float = Field(default=1e-5, gt=0, lt=1)
    bounds: dict[Text, Annotated[list[Amount | str], Field(min_length=2, max_length=2)]] = {}
    categories: dict[Text, Annotated[Texts, Field(min_length=1)]] = {}
    # The schedule of DP-SGD. Each follows from the kind unless it is given.
    steps: Count | None = None
    batch_share: float | None = Field(default=None, gt=0, le=1)
    learning_rate: float | None = Field(default=None, gt=0)
    clip: float | None = Field(default=None, gt=0)


class ModelSettings(Section):
    kind: str
    params: dict[str, Any] = {}
    encoding: Annotated[list[Encoding], BeforeValidator(_as_list)] = []
    search: Search | None = None
    bagging: bool | None = None
    max_rows: int | None = Field(default=None, ge=10)
    fairness: Fairness | None = None
    privacy: Privacy | None = None


class Costs(Section):
    """Of one row with each outcome. A gain is a negative cost."""

    fp: Amount = 0
    fn: Amount = 0
    tp: Amount = 0
    tn: Amount = 0

    @model_validator(mode="after")
    def _errors_cost_more(self) -> Self:
        if self.fp <= self.tn or self.fn <= self.tp:
            raise ValueError(
                "an error must cost more than the right answer: fp more than tn, and fn more "
                "than tp, such as {fp: 5, fn: 100}. A gain is a negative cost"
            )
        return self


class OwnMetric(Section):
    function: ImportPath
    higher_is_better: bool = True
    needs: Literal["predictions", "probabilities"] = "predictions"
    params: dict[str, Any] = {}


class Evaluate(Section):
    threshold: float | str = 0.5
    groups: Texts = []
    require: Annotated[
        list[Annotated[str, AfterValidator(_condition)]], BeforeValidator(_as_list)
    ] = []
    accept: Annotated[
        list[Annotated[str, AfterValidator(_finding)]], BeforeValidator(_as_list)
    ] = []
    beta: float | None = Field(default=None, gt=0)
    contamination: float = Field(default=0.05, gt=0, le=0.5)
    resamples: int = Field(default=1_000, ge=100)
    costs: Costs | None = None
    top: float | None = Field(default=None, gt=0, lt=1)
    calibrate: Literal["isotonic", "sigmoid"] | None = None
    metrics: dict[str, OwnMetric] = {}
    learning_curve: bool | None = None  # None: where it is cheap
    show_rows: bool = True

    @field_validator("metrics")
    @classmethod
    def _usable_names(cls, metrics: dict[str, OwnMetric]) -> dict[str, OwnMetric]:
        for name in (name for name in metrics if not METRIC_NAME.fullmatch(name)):
            raise ValueError(
                f"{name!r} can't name a metric. Start with a letter, then use letters, digits and _"
            )
        return metrics

    @field_validator("threshold")
    @classmethod
    def _number_metric_or_condition(cls, threshold: float | str) -> float | str:
        if isinstance(threshold, str):
            if not threshold.isidentifier() and not 0 <= Criterion.parse(threshold).bound <= 1:
                raise ValueError("the bound must lie between 0 and 1, such as 0.95")
            return threshold
        if not 0 <= threshold <= 1:
            raise ValueError("write a number from 0 to 1, a metric, or a condition")
        return threshold


class Deploy(Section):
    refit: bool = False


class Compute(Section):
    jobs: Count = Field(default_factory=lambda: min(os.cpu_count() or 1, 6))
    device: Literal["auto", "cpu", "cuda"] = "auto"
    scheduler: Annotated[str, _no_secret("Dask's own configuration takes it")] | None = None


class Tracking(Section):
    uri: Annotated[str, _no_secret("Give the whole URL in MLFLOW_TRACKING_URI")] | None = None
    experiment: Text = Field(default="etabli", min_length=1)
    rows: bool = False  # whether a store outside the study may receive rows of the data


class Settings(Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    task: TaskName
    data: Data
    preprocess: Preprocess = Preprocess()
    split: Split = Split()
    validation: Validation = Validation()
    models: dict[str, ModelSettings]
    evaluate: Evaluate = Evaluate()
    deploy: Deploy = Deploy()
    compute: Compute = Compute()
    tracking: Tracking = Tracking()
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """The study that these settings were read from."""
        return self._folder

    def of_study(self, folder: Path) -> Self:
        settings = self.model_copy()
        settings._folder = folder
        return settings

    @model_validator(mode="after")
    def _fair_groups_are_compared(self) -> Self:
        named = (
            name for one in self.models.values() if one.fairness for name in one.fairness.group
        )
        if more := [name for name in dict.fromkeys(named) if name not in self.evaluate.groups]:
            groups = {"groups": [*self.evaluate.groups, *more]}
            vars(self)["evaluate"] = self.evaluate.model_copy(update=groups)  # it is frozen
        return self

    @property
    def has_several_targets(self) -> bool:
        return self.data.has_several_targets

    @field_validator("models", mode="before")
    @classmethod
    def _usable_names(cls, models: Any) -> Any:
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
