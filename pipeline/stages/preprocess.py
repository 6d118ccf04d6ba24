"""The `preprocess` stage: choose the test rows and folds, audit, and fit the encoder."""

import pickle

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import keep_from_git, write_bytes
from etabli.core.finding_kinds import open_findings
from etabli.core.phrases import describe_findings
from etabli.core.results import write_shared
from etabli.core.terminal import say, say_if_verbose
from etabli.data.audit.findings import redact_audit
from etabli.data.dataset import Dataset
from etabli.data.partition import write_arrays
from etabli.settings.data_files import changed_since_read
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def preprocess(settings: Settings) -> None:
    """Assign each row to training or test, then audit and fit the encoder on the training rows.

    Save the partition, the plan, the encoder and the audit.
    """
    study = settings.folder
    if changed_since_read(settings):
        raise EtabliError("the data changed after it was read. `etabli run` reads it again.")
    dataset = Dataset.load(study)
    prepared = create_checked_task(settings).prepare(dataset, settings)
    if settings.preprocess.text:
        from etabli.engine.embedding import embed_texts

        embed_texts(dataset.rows, prepared.plan, settings)
    partition = prepared.partition
    sides = {"train": partition.train, "test": partition.test, "unlabelled": partition.unlabelled}
    write_arrays(study / layout.PARTITION, sides | partition.validation.arrays())
    prepared.plan.model_copy(update={"where": settings.data.where}).sealed().save(study)
    write_bytes(study / layout.ENCODER, pickle.dumps(prepared.encoder, protocol=5))
    keep_from_git(study / layout.WHOLE_AUDIT.parent)
    write_shared(
        study / layout.AUDIT,
        redact_audit(prepared.audit),
        study / layout.WHOLE_AUDIT,
        prepared.audit,
    )
    for note in prepared.audit["notes"]:
        say(f"Note: {note}")
    findings = prepared.audit["findings"]
    for line, _ in describe_findings(findings, open_findings(findings, settings.evaluate.accept)):
        say_if_verbose(line)


if __name__ == "__main__":
    run(preprocess)
