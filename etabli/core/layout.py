"""The paths of a study's files, relative to its folder. dvc.yaml declares the same paths."""

from pathlib import Path

FORMAT = 3  # the version of the file formats in data/ and models/
RESULTS_FORMAT = 1  # the version of the file formats in metrics/, which users' programs read

CARD = Path("card.md")  # the user's own words for the model card
PARAMS = Path("params.yaml")
STAGES = Path("dvc.yaml")
LOCK = Path("dvc.lock")
PINS = Path("pins.txt")
CUSTOM = Path("custom")
PRIVACY_KEY = Path(".private/key")
PRIVATE_STORE = Path(".private/tracking-uri")  # the tracking URI with its password
STATE = Path(".etabli")
SCRATCH = Path(".dvc/tmp")  # may be deleted at any time between runs
SPILL_PREFIX = "etabli-spill-"  # of the folders in it that hold rows which do not fit in memory

RAW = Path("data/raw")
SNAPSHOT = RAW / "snapshot.parquet"
ROWS = Path("data/interim/rows.parquet")
ROW_HASHES = Path("data/interim/row_hashes.parquet")
SOURCE = Path("data/interim/source.json")
PARTITION = Path("data/processed/partition.npz")
PLAN = Path("data/processed/plan.json")
ENCODER = Path("data/processed/encoder.pkl")
TRAIN = Path("data/split/train.parquet")
UNLABELLED = Path("data/split/unlabelled.parquet")
FOLDS = Path("data/split/folds.npz")
TEST_FEATURES = Path("data/split/test_features.parquet")
TEST_OTHERS = Path("data/split/test_others.parquet")  # neither features nor targets
TEST_LABELS = Path("data/split/test_labels.parquet")

AIMS = Path("models/aims")
TRAINED = Path("models/trained")
SELECTION = Path("models/selection.json")
VALIDATION = Path("models/validation.json")  # the best model's score, on resamples of its rows
REFERENCE = Path("models/reference")  # replaces the training rows in an exported or logged model
HISTORY = Path("models/history.parquet")  # only in a logged or exported forecaster or recommender
RECORDS = Path("models/records")  # what each stage read and wrote
REFIT = Path("models/refit")  # laid out as a study of one model

AUDIT = Path("metrics/audit.json")
WHOLE_AUDIT = Path("metrics/private/audit.json")  # includes the cell values that it quotes
LEADERBOARD = Path("metrics/leaderboard.json")
SCORES = Path("metrics/scores")
BEST = Path("metrics/best.json")
TABLES = Path("metrics/tables.json")
LISTINGS = Path("metrics/listings")
WHOLE_LEADERBOARD = LISTINGS / "leaderboard.json"  # includes the names of rare labels
PLOTS = Path("metrics/plots")
FIGURES = Path("metrics/figures")
SHAREABLE = Path("metrics/shareable")  # holds a report that shows no row
SHAREABLE_FILES = SHAREABLE / "files.json"  # lists the figures and listings that show no row
REPORT = Path("metrics/report.html")
HISTORY_SECTION = Path("metrics/history/section.js")  # which the report loads
MONITORED = Path("metrics/monitor")

DATABASE = Path("mlflow.db")
ARTIFACTS = Path("mlruns")
RECEIPT = ARTIFACTS / "receipt.txt"
