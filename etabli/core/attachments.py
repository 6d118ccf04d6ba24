"""Large data that several fitted models share, such as a whole graph.

A model's folder stores each attachment once, in a file of its own.
"""

import hashlib
from pathlib import Path
from typing import Any, ClassVar, Self, cast
from weakref import WeakValueDictionary


class Attachment:
    """Bytes identified by their hash, so that rows can refer to them and a process has one copy."""

    _held: ClassVar["WeakValueDictionary[str, Attachment]"] = WeakValueDictionary()

    def __init__(self, content: bytes, digest: str) -> None:
        self.content, self.digest = content, digest

    @classmethod
    def of(cls, content: bytes) -> Self:
        """Return the attachment with this content, reusing the one in memory if there is one."""
        digest = hashlib.sha256(content).hexdigest()[:16]
        return cast(Self, cls._held.setdefault(digest, cls(content, digest)))

    @classmethod
    def named(cls, digest: str, folder: Path) -> Self:
        """Return the attachment with this hash, reading it from `folder` unless it is in memory."""
        in_memory = cast(Self | None, cls._held.get(digest))
        return in_memory or cls.of((folder / file_name(digest)).read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.content,)


def file_name(digest: str) -> str:
    """Return the name of the file that stores the attachment with this hash."""
    return f"attachment-{digest}"
