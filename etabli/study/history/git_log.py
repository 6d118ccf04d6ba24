"""The history's store: a chain of git commits under a reference of its own.

A commit holds the small files of one result, among them dvc.lock, which names the large ones in
DVC's cache. No branch, index, hook or filter of the user's is involved.
"""

import hashlib
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError

Files = dict[str, bytes]  # by path, relative to the study


class GitLog:
    """The commits of one study, each with a JSON object as its message."""

    def __init__(self, study: Path) -> None:
        self.study = study
        # A repository may hold several studies, each in its own folder.
        self.prefix = self._git("rev-parse", "--show-prefix").removesuffix(b"\n")
        suffix = f"-{hashlib.sha256(self.prefix).hexdigest()[:12]}" if self.prefix else ""
        self.reference = f"refs/etabli/history{suffix}"

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        """Run git in the study with this input, and return its output."""
        command = ["git", "--literal-pathspecs", *arguments]
        process = subprocess.run(command, cwd=self.study, input=given, capture_output=True)
        if process.returncode:
            cause = process.stderr.decode(errors="replace").strip()
            raise EtabliError(f"git can't use the study's history: {cause}")
        return process.stdout

    def read(self) -> list[dict[str, Any]]:
        """Return each commit's message with its hash under `commit`, the oldest first."""
        options = ["--reverse", "--format=%s", "--ignore-missing", "--encoding=UTF-8"]
        lines = self._git("rev-list", *options, self.reference, "--").splitlines()
        return [
            json.loads(message) | {"commit": heading.split()[1].decode()}
            for heading, message in zip(lines[::2], lines[1::2], strict=True)
        ]

    def append(self, message: dict[str, Any], files: Files, parent: str | None) -> str:
        """Add a commit with exactly these files after `parent`, and return its hash."""

        def with_length(content: bytes) -> bytes:
            """Return content as a `data` command of git fast-import."""
            return b"data %d\n%s\n" % (len(content), content)

        stream = [
            f"commit {self.reference}\nmark :1\n".encode(),
            f"committer Établi <etabli@localhost> {int(time.time())} +0000\n".encode(),
            with_length(json.dumps(message).encode()),
            f"from {parent}\n".encode() if parent else b"",
            b"deleteall\n",
        ]
        for path, content in files.items():
            octal = "".join(f"\\{byte:03o}" for byte in self._full_path(path))
            stream += [f'M 100644 inline "{octal}"\n'.encode(), with_length(content)]
        given = b"".join([*stream, b"get-mark :1\n"])
        return self._git("fast-import", "--quiet", given=given).decode().strip()

    def _full_path(self, path: str) -> bytes:
        """Return a path of the study as git writes it, from the top of the repository."""
        return self.prefix + path.encode(errors="surrogateescape")

    def files(self, commit: str) -> Files:
        """Return the files of one commit."""
        listed = self._git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]
        entries = [line.split(b"\t", 1) for line in listed]
        hashes = b"".join(facts.split()[2] + b"\n" for facts, _ in entries)
        output, start, files = self._git("cat-file", "--batch=%(objectsize)", given=hashes), 0, {}
        for _, path in entries:
            end = output.index(b"\n", start) + 1
            start = end + int(output[start:end]) + 1
            files[path.decode(errors="surrogateescape")] = output[end : start - 1]
        return files

    def list_unignored(self, *paths: Path) -> list[str]:
        """List the files at or under these paths of the study that git does not ignore."""
        options = ["-z", "--cached", "--others", "--exclude-standard"]
        listed = self._git("ls-files", *options, "--", *map(Path.as_posix, paths))
        names = set(listed.decode(errors="surrogateescape").split("\0"))
        return sorted(name for name in names if (self.study / name).is_file())
