"""`etabli card`: writing the card of the model in use."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.core.quick_results import require_full_run
from etabli.core.terminal import say, warn
from etabli.prediction.stored_model import StoredModel
from etabli.report.card.document import write_html, write_markdown
from etabli.report.card.facts import Facts
from etabli.settings.loader import read_params, read_settings
from etabli.settings.sections import Settings
from etabli.study.service.card_facts import describe_model
from etabli.study.service.model_in_use import model_in_use
from etabli.study.service.publishing import require_up_to_date


def write_card(study: Path, output: Path, name: str | None) -> None:
    """Write the card of a model as HTML or Markdown, according to the name of `output`."""
    own_file = study / layout.CARD
    if output.resolve() == own_file.resolve() or (
        output.exists() and own_file.exists() and output.samefile(own_file)
    ):
        raise EtabliError(f"-o {output}: {layout.CARD} is for your own words. Choose another name.")
    own_words = _read_own_words(own_file)
    stored = (chosen := model_in_use(study, name)).open().stored
    if chosen.champion:
        facts = _recall_champion(study, stored) | {"version": f"{chosen.champion.title}, champion"}
    else:
        facts = describe_model(stored, _read_current_settings(study))
    write = write_html if output.suffix.lower() == ".html" else write_markdown
    write_text(output, write(facts, own_words))
    say(f"Wrote the card of {stored.title} to {output}.")
    if not own_words:
        warn(f"The card states no purpose. Write the purpose, owner and limits in {layout.CARD}.")


def _read_own_words(file: Path) -> str | None:
    """Return the text of the user's card.md, or None if there is none."""
    try:
        return file.read_text("utf-8-sig") if file.is_file() else None
    except UnicodeDecodeError:
        raise EtabliError(f"{file.name} is not in UTF-8. Save it in that encoding.") from None


def _read_current_settings(study: Path) -> Settings:
    """Return the settings, after checking that the results are complete and come from them."""
    settings = read_settings(study)
    require_full_run(study, "`etabli card`")
    require_up_to_date("refit" if settings.deploy.refit else "evaluate", study)
    return settings


def _recall_champion(study: Path, champion: StoredModel) -> Facts:
    """Return the facts stored at the promotion or, failing that, those of the same model here."""
    from etabli.tracking.card_facts import load_card_facts

    facts = load_card_facts(read_params(study))
    if not facts or not facts["commit"]:  # the model may have been committed since
        with suppress(EtabliError):
            here = StoredModel.open(study, champion.name)
            if here.version == replace(champion, registered_version=None).version:
                return describe_model(here, _read_current_settings(study))
    if not facts:
        raise EtabliError(
            "the registry has no facts for this champion's card, and the study's results are "
            "those of another model. Promote a model again, or add --model best."
        )
    return facts
