"""The command line. Its modules import the library only inside commands, so --help is quick."""

import sys

import typer

from qpn.cli import circuit, dnf, learn, period, plot, resources, resume, sweep
from qpn.errors import InputError, QpnError

_INTERRUPTED = 130

app = typer.Typer(
    help="Quantum learning of periodic neurons and DNF formulas, as real Qiskit circuits.",
    epilog="Exit status: 0 verified, 1 ran but not verified, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(learn.learn)
app.command()(period.period)
app.command()(circuit.circuit)
app.command()(resources.resources)
app.command()(dnf.dnf)
app.command()(sweep.sweep)
app.command()(plot.plot)
app.command()(resume.resume)


def main() -> None:
    """Run a command, and turn each expected failure into a message and an exit status."""
    try:
        app(prog_name="qpn")
    except QpnError as error:
        _stop(f"error: {error}" if error.exit_status else str(error), error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = "Check the path, its permissions and the free space on the disk."
        _stop(f"error: {place}{error.strerror or error}. {remedy}", InputError.exit_status)
    except MemoryError:
        _stop(
            "error: out of memory. Use a smaller problem or fewer copies.", InputError.exit_status
        )
    except KeyboardInterrupt:
        _stop("Interrupted.", _INTERRUPTED)


def _stop(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)
