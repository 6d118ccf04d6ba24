"""Reading of compressed files and archives, within the size limits."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow

from etabli.core.errors import EtabliError, listing
from etabli.settings.sections import Limits

MEGABYTE = 1_000_000
ZIP = b"PK\x03\x04"
STREAMS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pyarrow.input_stream(packed, "zstd"),
}
DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def unpack(path: Path, limits: Limits) -> bytes:
    """Return the decompressed bytes of a file, or of the only file in an archive."""
    content = decompress(path, limits)
    with explain_archive_errors():
        if content.startswith(ZIP):
            return _extract_from_zip(content, limits)
        return _extract_from_tar(content, limits) if is_tar(content) else content


def decompress(path: Path, limits: Limits) -> bytes:
    """Return the bytes of a file, decompressed if it is gzip, bzip2, xz or zstd.

    The format is detected from the content, since downloads and renames often leave a wrong
    extension.
    """
    check_file(path, limits)
    content = path.read_bytes()
    with explain_archive_errors():
        for signature, opener in STREAMS.items():
            if re.match(signature, content):
                content = _inflate(content, opener, limits)
    return content


def check_file(path: Path, limits: Limits) -> None:
    """Raise an error if the path is not a file, or if the file is over the size limit."""
    if not path.is_file():
        raise EtabliError("this is a folder, not a table." if path.is_dir() else "no such file.")
    if path.stat().st_size > limits.file_mb * MEGABYTE:
        raise EtabliError(
            f"the file is over the limit of {limits.file_mb:g} MB. "
            f"Raise {limits.name_size_limit('file_mb')}.",
            option="limits",
        )


def is_tar(content: bytes) -> bool:
    """Return whether the bytes are a tar archive."""
    return content[257:263] in (b"ustar\0", b"ustar ")


@contextmanager
def explain_archive_errors() -> Iterator[None]:
    """Turn the errors of a damaged archive, raised inside the block, into an EtabliError."""
    try:
        yield
    except (*DAMAGED, tarfile.TarError) as error:
        raise EtabliError(
            f"the archive is damaged, incomplete or password-protected ({error}). "
            "Get a new copy, or extract it yourself."
        ) from None


def check_decompressed(size: int, limits: Limits) -> None:
    """Raise an error if a decompressed size, in bytes, is over the limit."""
    if size > limits.decompressed_mb * MEGABYTE:
        raise EtabliError(
            f"decompressed, the file is over the limit of {limits.decompressed_mb:g} MB. "
            f"Raise {limits.name_size_limit('decompressed_mb')}.",
            option="limits",
        )


def _inflate(packed: bytes, opener: Callable[[io.BytesIO], Any], limits: Limits) -> bytes:
    """Decompress bytes with `opener`, after checking that the result is within the limit."""
    # Measure first, so that a file past the limit is refused without filling the memory.
    size = 0
    with opener(io.BytesIO(packed)) as stream:
        while block := stream.read(16 * MEGABYTE):
            size += len(block)
            check_decompressed(size, limits)
    with opener(io.BytesIO(packed)) as stream:
        return bytes(stream.read())


def _extract_from_zip(content: bytes, limits: Limits) -> bytes:
    """Return the only file in a zip archive. A spreadsheet, which is a zip, is returned whole."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_decompressed(sum(member.file_size for member in archive.infolist()), limits)
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        is_workbook = "[Content_Types].xml" in names or "content.xml" in names
        return content if is_workbook else archive.read(_require_single_file(names))


def _extract_from_tar(content: bytes, limits: Limits) -> bytes:
    """Return the only file in a tar archive."""
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        member = archive.getmember(
            _require_single_file([entry.name for entry in archive if entry.isfile()])
        )
        check_decompressed(member.size, limits)
        stream = archive.extractfile(member)
        return stream.read() if stream else b""


def _require_single_file(names: list[str]) -> str:
    """Return the one name that is not a hidden file. Raise an error unless there is exactly one."""
    visible = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(visible) != 1:
        raise EtabliError(
            f"the archive holds {len(visible)} files ({listing(visible, 5)}). "
            "Extract the table and give the path of that file."
        )
    return visible[0]
