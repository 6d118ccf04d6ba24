"""The numbered results of a study, and recording the one that is in its folder.

Nothing is ever rewritten. A later commit with the same number replaces an entry, and the last
commit is the result that the user had last.
"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError, WrongCallError, choices
from etabli.core.files import keep_from_git, write_text
from etabli.core.quick_results import read_quick_board, read_validation
from etabli.settings.sections import BEST, CHAMPION
from etabli.study.history import snapshot
from etabli.study.history.git_log import Files, GitLog

Entry = dict[str, Any]
LONGEST_NAME = 60
UNRUN = "edits that were never run"
# The keys that users see, with their values for an entry that has no result.
LISTED: Entry = dict.fromkeys(["number", "name", "best", "metric", "validation"]) | {
    "changed": "",
    **dict.fromkeys(["against", "difference", "interval", "verdict"]),
    "unconfirmed": False,
    "test_looks": 0,
    "time": None,
}


def check_name(name: object) -> None:
    """Raise WrongCallError unless `restore` and `compare` could find a result by this name."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    if not is_text or not 0 < len(str(name)) <= LONGEST_NAME:
        raise WrongCallError(f"name: write one line of at most {LONGEST_NAME} characters.")
    if str(name).isdecimal() or name in (BEST, CHAMPION):
        raise WrongCallError(
            f"name: {name!r} would be mistaken for a number or a model. Add a word."
        )


class History:
    """A study's results by number, and the `last` one that was run or restored."""

    def __init__(self, study: Path) -> None:
        self.study, self.log = study, GitLog(study)
        commits = self.log.read()
        self.entries: dict[int, Entry] = {commit["number"]: commit for commit in commits}
        self.last: Entry | None = commits[-1] if commits else None

    @property
    def test_looks(self) -> int:
        """How often the test was looked at: once for each full result, and for each comparison."""
        return sum(entry["test_looks"] for entry in self.entries.values())

    def find(self, wanted: int | str) -> Entry | None:
        """Return the result with this number, or the latest with this name, or None."""
        if str(wanted).isdecimal():
            return self.entries.get(int(wanted))
        return next((one for one in reversed(self.entries.values()) if one["name"] == wanted), None)

    def require(self, wanted: int | str) -> Entry:
        """Return the result with this number or name, or raise EtabliError."""
        if entry := self.find(wanted):
            return entry
        if not self.entries:
            raise EtabliError("the history is empty. `etabli run` adds each result to it.")
        names = [entry["name"] for entry in self.entries.values() if entry["name"]]
        raise EtabliError(
            f"the history has no result {wanted!r}. Its numbers go from 1 to {len(self.entries)}. "
            + (choices(wanted, names) if names else "")
        )

    def in_folder(self) -> Entry | None:
        """Return the entry of the models that are in the study's folder, or None."""
        key = snapshot.identify_result(self.study)
        return next((one for one in self.entries.values() if key and one["key"] == key), None)

    def listed(self) -> list[Entry]:
        """Return the entries as `etabli history` writes them, the oldest first."""
        current = self.in_folder()
        return [
            {key: entry[key] for key in LISTED} | {"current": entry is current}
            for entry in self.entries.values()
        ]

    def record(self, name: str | None = None) -> None:
        """Add the result that is in the folder, or update its entry. It must be up to date."""
        if not (key := snapshot.identify_result(self.study)):
            return
        files, earlier = snapshot.take_snapshot(self.log), self.in_folder()
        before = self.log.files(self.last["commit"]) if self.last else {}
        step = self.last and self.last["step"]
        if self.last and self.last is not earlier:
            step = {"against": self.last["number"]}
            step["changed"] = snapshot.list_changes(before, files) or "the code"
            step |= snapshot.compare_on_validation(before, files)
        entry = dict(earlier or self._start_entry() | self._describe_result() | (step or {}))
        entry |= {"key": key, "step": step, "name": name or entry["name"]}
        if not entry["is_tested"] and not dvc_lock.is_untested(self.study):
            entry |= {"is_tested": True, "test_looks": entry["test_looks"] + 1}
        elif entry["is_tested"] and dvc_lock.is_untested(self.study):
            files = self.log.files(entry["commit"])  # keep its report, which a quick run lacks
        if entry != self.last or files != before:
            self.append(entry, files)

    def record_edits(self, files: Files) -> Entry:
        """Add an entry for files that no run has used, and return it."""
        before = self.log.files(self.last["commit"]) if self.last else {}
        changes = snapshot.list_changes(before, files)
        entry = self._start_entry() | {"changed": f"{UNRUN}: {changes}" if changes else UNRUN}
        return self.append(entry, files)

    def count_look(self) -> None:
        """Count one more look at the test, for the last result."""
        if last := self.last:
            self.append(
                last | {"test_looks": last["test_looks"] + 1}, self.log.files(last["commit"])
            )

    def _start_entry(self) -> Entry:
        """Return the next entry, with its number and time but no result."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        inner = {"key": None, "step": None, "is_tested": False, "roc": None}
        return LISTED | inner | {"number": len(self.entries) + 1, "time": now}

    def _describe_result(self) -> Entry:
        """Return the best model in the folder, with its validation score and ROC curve."""
        board = read_quick_board(self.study)
        return {
            "best": board["best"],
            "metric": board["metric"],
            "validation": board["models"][board["best"]]["validation"].get(board["metric"]),
            "unconfirmed": "unconfirmed" in board,
            "roc": read_validation(self.study).get("roc"),
        }

    def append(self, entry: Entry, files: Files) -> Entry:
        """Commit an entry as the last result, and return it with its commit."""
        entry = {key: value for key, value in entry.items() if key != "commit"}
        entry["commit"] = self.log.append(entry, files, (self.last or {}).get("commit"))
        self.entries[entry["number"]] = self.last = entry
        return entry

    def write_section(self) -> None:
        """Write the script that fills in the report's section on the history."""
        from etabli.report.history import render_history

        html = render_history(list(self.entries.values()), self.in_folder(), self.test_looks)
        keep_from_git((file := self.study / layout.HISTORY_SECTION).parent)
        write_text(
            file, f'document.querySelector("#history > div").innerHTML = {json.dumps(html)};\n'
        )
