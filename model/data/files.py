"""From a user's file to its text: reading, decompressing within a limit, and decoding."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import chardet

from ..errors import LabError

MEGABYTE = 10**6

_DECOMPRESSORS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252"),
)


class Decoded(NamedTuple):
    text: str
    encoding: str  # "utf-8", or another of Python's names, which the user should be told


def decode(data: bytes, name: object = "the file", encoding: str | None = None) -> Decoded:
    """Bytes into text. The encoding is detected, unless it is given."""
    encoding = encoding or chardet.detect(
        data, max_bytes=max(1, len(data)), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]  # fmt: skip
    if encoding is None:
        raise unknown_kind(name, "is not text")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        problem = f"is not {encoding} text: save it as UTF-8, or name its encoding with --encoding"
        raise damaged(name, problem) from error
    except LookupError as error:
        raise LabError(f"{encoding} is not a known text encoding") from error
    return Decoded(text, "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding)


def with_line_feeds(text: str) -> str:
    """Every line ends in a line feed. A stray carriage return ends no line."""
    text = text.replace("\r\n", "\n")
    if text.count("\r") > 5 * text.count("\n"):  # as Excel for the Mac saves "CSV (Macintosh)"
        return text.replace("\r", "\n")
    return text.replace("\r", " ")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, encoding: str | None = None) -> Decoded:
    """A text file, which may be compressed."""
    data = read_bytes(path)
    text, encoding = decode(decompress(data, path, unpacked_limit(data)), path, encoding)
    return Decoded(with_line_feeds(text), encoding)


def unpacked_limit(data: bytes) -> int:
    """100 times the file's size, but from 64 MB to 1 GB. Real text packs to a third or a tenth."""
    return min(max(100 * len(data), 64 * MEGABYTE), 1000 * MEGABYTE)


def decompress(data: bytes, name: object, limit: int) -> bytes:
    """The content of a gzip, bzip2 or xz file. Any other file is returned as it is."""
    for signature, open_packed in _DECOMPRESSORS.items():
        if re.match(signature, data):
            unpacked = io.BytesIO()
            try:
                with open_packed(io.BytesIO(data)) as file:
                    while unpacked.tell() <= limit and (chunk := file.read(MEGABYTE)):
                        unpacked.write(chunk)
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
                raise damaged(name, f"is compressed, and damaged: {error}") from error
            check_size(unpacked.tell(), name, limit)
            data = unpacked.getvalue()
    if data[257:263] in (b"ustar\0", b"ustar "):
        raise unknown_kind(name, "is a tar archive: unpack it, and name the file inside")
    return data


def check_size(size: int, name: object, limit: int) -> None:
    if size > limit:
        megabytes = limit // MEGABYTE
        message = f"{name} holds more than {megabytes} MB when unpacked, which is the limit for it"
        raise LabError(message, "big_file", name=str(name), limit=megabytes)


def damaged(name: object, problem: str) -> LabError:
    return LabError(f"{name} {problem}", "damaged_file", name=str(name))


def unknown_kind(name: object, problem: str) -> LabError:
    return LabError(f"{name} {problem}", "unknown_file", name=str(name))
