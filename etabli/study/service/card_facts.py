"""The facts for the card of one of the study's current models, with what reproduces it."""

from etabli.core.files import to_json_types
from etabli.core.versions import DISTRIBUTION, etabli_version
from etabli.prediction.stored_model import StoredModel
from etabli.report.card.facts import Facts, collect_facts
from etabli.settings.sections import Settings
from etabli.tracking.commit import commit_of_results


def describe_model(stored: StoredModel, settings: Settings) -> Facts:
    """Return the facts about a model of the study's current results."""
    libraries = {n: v for package in stored.packages for n, v in package.requirements.items()}
    facts = collect_facts(stored.name, settings) | {
        "version": stored.version,
        "inputs": stored.plan.column_types,
        "carried_rows": stored.carried_rows,
        "refit_rows": stored.refit_rows,
        "commit": commit_of_results(settings.folder),
        "versions": {DISTRIBUTION: etabli_version()} | libraries,
    }
    return dict(to_json_types(facts))
