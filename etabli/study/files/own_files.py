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
    """Return whether a folder has both params.yaml and dvc.yaml."""
    return (folder / layout.PARAMS).is_file() and (folder / layout.STAGES).is_file()


def refuse_own_file(output: Path, current_study: Path) -> None:
    """Raise EtabliError if writing `output` would overwrite a study's own files or folders.

    This checks the study in use, and any other study that contains `output`.
    """
    parents = {*output.absolute().parents, *output.resolve().parents}
    for study in {current_study.resolve(), *filter(is_study, parents)}:
        protected = [study / path for path in (*outputs(), *MANAGED, *RECORDS)]
        # Compare the inputs file by file, since any of them may be a link to another place.
        inputs = [top for path in INPUTS for top in (study / path).glob("*")]
        is_input = output.is_file() and any(map(output.samefile, files_in(*inputs)))
        if is_input or any(
            _is_same(place, path) for path in protected for place in (output, *parents)
        ):
            raise EtabliError(f"-o {output} is one of the study's own files. Choose another name.")


def _is_same(first: Path, second: Path) -> bool:
    """Return whether two paths name the same file or folder, whether or not it exists."""
    if first.exists() and second.exists():
        return first.samefile(second)  # also where the file system ignores letter case
    return first.resolve() == second.resolve()
