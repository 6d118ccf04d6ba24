# `etabli init` derives every study's dvc.yaml from this one.
# No stage depends on `compute`: it changes how fast a result comes, and not the result.
vars:
  - deploy: {}  # so that params.yaml may lack it, and there is then no stage refit

stages:
  ingest:
    cmd: python -m pipeline.stages.ingest
    deps:
      - data/raw
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/ingest.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
    params: [task, data, split]
    outs:
      - data/interim
      - models/records/ingest

  preprocess:
    cmd: python -m pipeline.stages.preprocess
    deps:
      - data/interim
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/preprocess.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
    params: [seed, task, data, preprocess, split, validation]
    outs:
      - data/processed
      - metrics/private
      - models/records/preprocess
      - metrics/audit.json: {cache: false}

  split:
    cmd: python -m pipeline.stages.split
    deps:
      - data/interim/rows.parquet
      - data/processed/partition.npz
      - data/processed/plan.json
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/split.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
    outs:
      - data/split/train.parquet
      - data/split/folds.npz
      - data/split/unlabelled.parquet
      - data/split/test_features.parquet
      - data/split/test_others.parquet
      - data/split/test_labels.parquet

  aim:
    cmd: python -m pipeline.stages.aim
    deps:
      - data/processed/plan.json
      - data/split/train.parquet
      - data/split/folds.npz
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/aim.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
    params: [task, preprocess, validation, models, evaluate]
    outs:
      - models/aims
      - models/records/aim

  train:
    foreach: ${models}
    do:
      cmd: python -m pipeline.stages.train ${key}
      deps:
        - data/processed/plan.json
        - data/split/train.parquet
        - data/split/folds.npz
        - data/processed/encoder.pkl
        - data/split/unlabelled.parquet
        - data/split/test_features.parquet
        - data/split/test_others.parquet
        - models/aims/${key}.json
        - requirements.txt
        - pipeline/__init__.py
        - pipeline/stages/__init__.py
        - pipeline/stages/train.py
        - etabli/__init__.py
        - etabli/compatibility
        - etabli/core
        - etabli/settings
        - etabli/data
        - etabli/execution
        - etabli/metrics
        - etabli/estimators
        - etabli/models
        - etabli/engine
        - etabli/tasks
      params: [seed, task, preprocess, validation, "models.${key}"]
      outs:
        - models/trained/${key}
        - models/records/train/${key}

  select:
    cmd: python -m pipeline.stages.select
    deps:
      - data/processed/plan.json
      - data/processed/encoder.pkl
      - data/split/train.parquet
      - data/split/folds.npz
      - models/trained
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/select.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
    params: [seed, task, validation, models, evaluate]
    outs:
      - models/selection.json
      - models/validation.json
      - models/reference
      - models/records/select

  evaluate:
    cmd: python -m pipeline.stages.evaluate
    deps:
      - data/processed/plan.json
      - data/processed/encoder.pkl
      - data/split
      - metrics/audit.json
      - models/trained
      - models/selection.json
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/evaluate.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
    params: [seed, task, preprocess, models, evaluate]
    metrics:
      - metrics/best.json: {cache: false}
      - metrics/scores: {cache: false}
    outs:
      - metrics/leaderboard.json: {cache: false}
      - metrics/tables.json
      - metrics/listings
      - metrics/plots
      - models/records/evaluate

  refit:
    foreach: ${deploy}
    do:
      cmd: python -m pipeline.stages.refit
      deps:
        - data/processed/plan.json
        - data/split
        - models/trained
        - models/selection.json
        - metrics/leaderboard.json  # which it never reads: the scores are settled before it starts
        - requirements.txt
        - pipeline/__init__.py
        - pipeline/stages/__init__.py
        - pipeline/stages/refit.py
        - etabli/__init__.py
        - etabli/compatibility
        - etabli/core
        - etabli/settings
        - etabli/data
        - etabli/execution
        - etabli/metrics
        - etabli/estimators
        - etabli/models
        - etabli/engine
        - etabli/tasks
      params: [seed, task, preprocess, models, deploy]
      outs:
        - models/refit
        - models/records/refit

  plot:
    cmd: python -m pipeline.stages.plot
    deps:
      - data/interim/source.json
      - metrics/private
      - metrics/audit.json
      - metrics/leaderboard.json
      - metrics/tables.json
      - metrics/listings
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/plot.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/execution
      - etabli/metrics
      - etabli/models/__init__.py
      - etabli/models/catalogue
      - etabli/report
    params: [seed, task, data, preprocess, split, validation, models, evaluate]
    outs:
      - metrics/figures
      - metrics/report.html
      - metrics/shareable
      - models/records/plot

  track:
    cmd: python -m pipeline.stages.track
    deps:
      - data/interim/source.json
      - data/split
      - metrics/audit.json
      - metrics/leaderboard.json
      - metrics/tables.json
      - metrics/listings
      - metrics/figures
      - metrics/report.html
      - metrics/shareable
      - models/trained
      - models/selection.json
      - models/reference
      - requirements.txt
      - pipeline/__init__.py
      - pipeline/stages/__init__.py
      - pipeline/stages/track.py
      - etabli/__init__.py
      - etabli/compatibility
      - etabli/core
      - etabli/settings
      - etabli/data
      - etabli/execution
      - etabli/metrics
      - etabli/estimators
      - etabli/models
      - etabli/engine
      - etabli/tasks
      - etabli/prediction
      - etabli/tracking
      - etabli/study
    params: [seed, task, data, preprocess, split, validation, models, evaluate, tracking]
    outs:
      # Missing in a fresh clone and once the store is deleted, which makes this stage run again.
      - mlruns/receipt.txt: {cache: false}

plots:
  - metrics/plots/roc:
      template: simple
      x: fpr
      y: tpr
      x_label: False positive rate
      y_label: True positive rate
  - metrics/plots/confusion:
      template: confusion
      x: actual
      y: predicted
      title: The best model on the test rows
