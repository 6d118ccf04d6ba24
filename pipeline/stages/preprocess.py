"""Assign each row to training or test, then audit and fit the encoder on the training rows."""

import pickle

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.core.files import write_bytes, write_json
from pipeline.core.terminal import say
from pipeline.data.audit.findings import audit_lines
from pipeline.data.dataset import Dataset
from pipeline.data.partition import write_arrays
from pipeline.stages import run
from pipeline.tasks import checked_task


def preprocess(settings: Settings) -> None:
    prepared = checked_task(settings).prepare(Dataset.load(), settings)
    partition = prepared.partition
    sides = {"train": partition.train, "test": partition.test, "unlabelled": partition.unlabelled}
    write_arrays(layout.PARTITION, sides | partition.validation.arrays())
    prepared.plan.save()
    write_bytes(layout.ENCODER, pickle.dumps(prepared.encoder, protocol=5))
    write_json(layout.AUDIT, prepared.audit)
    for line in audit_lines(prepared.audit):
        say(line)


if __name__ == "__main__":
    run(preprocess)
