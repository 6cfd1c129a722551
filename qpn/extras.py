"""Optional dependencies."""

from importlib.util import find_spec

from qpn.errors import InputError


def require(module: str, *, extra: str, purpose: str) -> None:
    """Refuse, with the command that installs `extra`, unless `module` can be imported."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. In a clone of qpn, run: "
            f'pip install ".[{extra}]"'
        )
