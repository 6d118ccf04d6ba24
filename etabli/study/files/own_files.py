"""The files that a study is made of, which no command's output may replace."""

from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.fingerprints import files_in
from etabli.study.files.stage_definitions import outputs

# The stages empty these folders, so a new file there would be lost as well.
MANAGED = (
    layout.SOURCE.parent,
    layout.TRAIN.parent,
    layout.ARTIFACTS,
    layout.STATE,
    layout.PRIVACY_KEY.parent,
    Path(".dvc"),
    Path(".git"),
)
RECORDS = (layout.PARAMS, layout.STAGES, layout.LOCK, layout.PINS, layout.DATABASE)
INPUTS = (layout.RAW, layout.CUSTOM)


def is_study(folder: Path) -> bool:
    return (folder / layout.PARAMS).is_file() and (folder / layout.STAGES).is_file()


def refuse_own_file(output: Path, at_work: Path) -> None:
    """Of the study at work, or of any other that the output lies in."""
    around = {*output.absolute().parents, *output.resolve().parents}
    for study in {at_work.resolve(), *filter(is_study, around)}:
        own = [study / one for one in (*outputs(), *MANAGED, *RECORDS)]
        # File by file, since any of them may be a link that leads elsewhere.
        tops = [top for one in INPUTS for top in (study / one).glob("*")]
        is_input = output.is_file() and any(map(output.samefile, files_in(*tops)))
        if is_input or any(_is_same(place, one) for one in own for place in (output, *around)):
            raise EtabliError(f"-o {output} is one of the study's own files. Choose another name.")


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)  # also where the file system ignores letter case
    return first.resolve() == second.resolve()
