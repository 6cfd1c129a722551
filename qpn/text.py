"""The one place where a user's file becomes text, or a TOML table."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from qpn import limits
from qpn.errors import InputError, TooLargeError

FilePath = str | PathLike[str]

_NOT_TEXT = "is not UTF-8 text. Save it with the UTF-8 encoding."
_TOML_HINTS = {
    r"^```": "Remove the lines of backticks around the text.",
    r"[\u00a0\u202f]": "The line holds a no-break space. Type its spaces again.",
    r"=\s*[-+]?\d+,\d": "Write a decimal point, not a comma.",
    r"=.*\d\s*/\s*\d": "Write the fraction as a decimal number.",
    r"[\u201c\u201d\u2018\u2019]": "Use straight quotation marks.",
    r"[=\[,]\s*[-+]?\.\d": "Write a digit before the decimal point.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*[A-Za-z]": "Put text in quotation marks.",
    r"=\s*\[.*;": "Separate the values with commas.",
    r"^[^=\[]*$": "Start a title or a comment with #.",
}
# No pattern backtracks or needs its closing mark, so that each takes linear time.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|""?+(?=[^"]))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?|#[^\n]*+'
    r"|'''(?:[^']++|''?+(?=[^']))*+'{0,5}|'[^'\n]*+'?",
    re.DOTALL,
)
_KEY_OR_HEADER = re.compile(r"(?<![^\n,{])[^\n,{=]*+=|^[ \t]*+\[[^\n,]*+", re.MULTILINE)


@contextmanager
def blaming(path: FilePath) -> Iterator[None]:
    """Put the name of a file in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else InputError
        raise kind(f"{path}: {error}") from None


def read_text(path: FilePath, most: int | None = None) -> str:
    """The text of a UTF-8 file, with any byte-order mark dropped and line ends made alike."""
    text = _read(path, most or limits.FILE_BYTES, "r", "utf-8-sig")
    if "\0" in text:
        raise InputError(f"{path}: {_NOT_TEXT}")
    if not text.strip():
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    return text


def read_bytes(path: FilePath) -> bytes:
    """The content of a binary file."""
    return _read(path, limits.FILE_BYTES, "rb", None)


def _read(path: FilePath, most: int, mode: str, encoding: str | None) -> Any:
    try:
        with Path(path).open(mode, encoding=encoding) as stream:
            content = stream.read(most + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: {_NOT_TEXT}") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot name a file. Check the path.") from None
    if len(content) > most:
        raise TooLargeError(f"{path}: is past the limit of {most >> 20} MiB. Use a smaller file.")
    return content


def read_toml(path: FilePath) -> dict[str, Any]:
    """The tables of a TOML file."""
    text = read_text(path)
    with blaming(path):
        _check_toml_size(text)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise TooLargeError(f"{path}: its lists are nested too deeply. Flatten them.") from None
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML: {error}.{_toml_hint(text, error)}") from None


def _check_toml_size(text: str) -> None:
    """Refuse what would take the reader far more memory or time than the text's length."""
    bare, keys = _STRING_OR_COMMENT.sub(" ", text), 0
    if re.search(rf"\.(?:[^.,=\n]*+\.){{{limits.TOML_KEY_PARTS - 1}}}", bare):
        raise TooLargeError(
            f"a key has more than {limits.TOML_KEY_PARTS} dotted parts. Flatten its tables."
        )
    if re.search(rf"\b\w{{{limits.TOML_WORD + 1}}}", bare):
        raise TooLargeError(
            f"a number or key has more than {limits.TOML_WORD:,} characters. Shorten it."
        )
    for key in _KEY_OR_HEADER.finditer(bare):
        if (keys := keys + 1 + key[0].count(".")) > limits.TOML_KEYS:
            raise TooLargeError(f"has more than {limits.TOML_KEYS:,} keys and tables. Split it up.")


def _toml_hint(text: str, error: ValueError) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = (text.split("\n")[int(place[1]) - 1] if place else text.split("\n")[-1]).strip()[:100]
    hints = (hint for pattern, hint in _TOML_HINTS.items() if line and re.search(pattern, line))
    return f"\n    {line}\n{next(hints, 'Check the quotation marks and brackets up to there.')}"
