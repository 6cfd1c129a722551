"""The figure that qpn draws on, and the one way to save it."""

import io
import logging
import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from qpn.errors import InputError
from qpn.storage import write_output
from qpn.text import FilePath

_FORMATS = ("png", "svg", "pdf")
_DPI, _MOST_PIXELS = 150, 5e7
_NO_GLYPH = "the font lacks some characters. Set font.family in a matplotlibrc file."


class PaperFigure(Figure):
    """Embeds TrueType fonts, whatever the global settings. Publishers refuse Type 3 fonts."""

    is_sized = False
    """Whether its size is final. Otherwise it grows with its legend, and is saved cropped."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # `PdfPages` writes its fonts when it is closed, and each page must agree with them.
        fonts: Any = {} if hasattr(fname, "savefig") else {"pdf.fonttype": 42, "ps.fonttype": 42}
        with matplotlib.rc_context(fonts):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn one."""
        self.savefig(stream := io.BytesIO(), format="png", bbox_inches="tight")
        return stream.getvalue()


def save_figure(figure: Any, path: FilePath, *, overwrite: bool | None = True) -> None:
    """Save a `PaperFigure` atomically, in the format that the file's ending names."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in _FORMATS:
        raise InputError(f"{path}: end the name of a figure in .png, .svg or .pdf.")
    stream, crop = io.BytesIO(), None if figure.is_sized else "tight"
    dpi = min(_DPI, math.sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
    with warnings.catch_warnings(record=True) as caught:
        figure.savefig(stream, format=ending, dpi=dpi, bbox_inches=crop)
    write_output(Path(path), stream.getvalue(), overwrite=overwrite)
    # Matplotlib warns for each character that its font lacks.
    for message in dict.fromkeys(
        _NO_GLYPH if str(each.message).startswith("Glyph") else str(each.message) for each in caught
    ):
        logging.getLogger("qpn").warning("%s: %s", path, message)
