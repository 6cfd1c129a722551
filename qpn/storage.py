"""Writing files: never half of one after a crash or a full disk, and never over a user's own."""

import itertools
import logging
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qpn.errors import InputError

# An exported circuit or figure ends in a checksum, by which qpn knows it for its own. Metadata
# would not do: it survives a user's edits, and a circuit that is loaded and saved again.
# Readers of QPY and PDF ignore what follows the content.
_COMMENTS = {".qasm": b"// %s\n", ".svg": b"<!-- %s -->\n", ".pdf": b"%% %s\n", ".qpy": b"%s"}
_COMMENTS[".tex"] = _COMMENTS[".pdf"]
_MARK = b"Written by qpn, checksum"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_TAIL_BYTES = 100


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A binary stream whose content appears at `path` whole, or not at all."""
    partial = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_writer(path) as stream:
        stream.write(text.encode())


def write_output(path: Path, content: bytes, *, overwrite: bool | None) -> None:
    """Write atomically, over qpn's own output if that is unchanged.

    Any other file there is replaced (True), left with an error (False) or copied first (None).
    """
    if not overwrite and path.exists() and not _is_expendable(path, content):
        if overwrite is False or not path.is_file():
            raise InputError(
                f"{path}: exists, and is not a file as this qpn wrote it, so it was left alone. "
                "Choose another name, or replace it with --force (in Python: overwrite=True)."
            )
        copies = (path.with_stem(f"{path.stem}.old{number}") for number in itertools.count(1))
        copy = shutil.copy2(path, next(copy for copy in copies if not copy.exists()))
        logging.getLogger("qpn").warning("%s was not qpn's own, so it is kept as %s", path, copy)
    ending = path.suffix.lower()
    body = content.removesuffix(_PNG_END) if ending == ".png" else content
    with atomic_writer(path) as stream:
        stream.writelines([body, _trailer(body, ending)])


def _trailer(body: bytes, ending: str) -> bytes:
    mark = b"%s %08x" % (_MARK, zlib.crc32(body))
    if ending != ".png":
        return _COMMENTS[ending] % mark
    chunk = b"tEXtComment\0" + mark
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _PNG_END


def _is_expendable(path: Path, content: bytes) -> bool:
    """Whether a file is empty, the same as `content`, or qpn's own."""
    if not path.is_file():
        return False
    size, ending = path.stat().st_size, path.suffix.lower()
    with path.open("rb") as stream:
        stream.seek(max(0, size - _TAIL_BYTES))
        if size != len(content) and _MARK not in stream.read():
            return size == 0  # A large file of another kind is never read whole.
    old = path.read_bytes()
    return old == content or old.endswith(_trailer(old[: -len(_trailer(b"", ending))], ending))
