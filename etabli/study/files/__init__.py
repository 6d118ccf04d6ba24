"""Writing, editing and upgrading a study's params.yaml, dvc.yaml and pins.txt."""
