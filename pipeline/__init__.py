"""The stages that `dvc repro` runs."""
