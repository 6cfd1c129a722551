"""Choosing one of a table's outputs."""

import re
from collections.abc import Sequence

from qpn.errors import InputError
from qpn.model.schema import suggestion


def output_place(output: int | str | None, count: int, names: Sequence[str]) -> int:
    """The place, from 0, of an output given by its name or by its number from 1."""
    if output is None and count == 1:
        return 0
    wanted = "" if output is None else str(output)
    for fold in (str, str.lower) if wanted else ():
        if fold(wanted) in (known := [*map(fold, names)]):
            return known.index(fold(wanted))
    if re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= count:
        return int(wanted) - 1
    cause = f"has {count} outputs" if output is None else f"has no output {output!r}"
    raise InputError(
        f"{cause}. Pick one with --output-column (output= in Python), by its number from 1 to "
        f"{count}" + (f" or by its name. {suggestion(wanted, names)}" if names else ".")
    )
