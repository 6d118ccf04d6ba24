"""Bytes that many fitted models need, such as a whole network. A folder stores them once."""

import hashlib
from pathlib import Path
from typing import Any, ClassVar, Self, cast
from weakref import WeakValueDictionary


class Attachment:
    """Known by its digest, so that rows can name one, and a process holds one copy."""

    _held: ClassVar["WeakValueDictionary[str, Attachment]"] = WeakValueDictionary()

    def __init__(self, content: bytes, digest: str) -> None:
        self.content, self.digest = content, digest

    @classmethod
    def of(cls, content: bytes) -> Self:
        digest = hashlib.sha256(content).hexdigest()[:16]
        return cast(Self, cls._held.setdefault(digest, cls(content, digest)))

    @classmethod
    def named(cls, digest: str, folder: Path) -> Self:
        """The folder is looked in only if nothing in this process holds it."""
        held = cast(Self | None, cls._held.get(digest))
        return held or cls.of((folder / file_name(digest)).read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.content,)


def file_name(digest: str) -> str:
    return f"attachment-{digest}"
