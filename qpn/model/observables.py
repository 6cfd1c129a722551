"""The observables of quantum statistical queries (Definition 1). Each has norm at most 1."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from qpn.arguments import checked_dataclass
from qpn.errors import InputError
from qpn.model.arrays import Floats, Integers
from qpn.model.readouts import FourierReadout, Readout, ShiftReadout, Shots, Window

# A rare outcome with a huge eigenvalue moves the mean, though no shot may show it. So a user's
# observable is tried on all of its readout's outcomes, or past this many bits on a sample of them.
_TRIED_BITS = 16
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Answer:
    """An estimate of an expectation value. The truth is within `error` of it."""

    value: float
    error: float


class Observable(ABC):
    """An operator that is diagonal in the basis that its readout measures.

    Subclass it for a query of your own, with `readout` and `eigenvalues`.

    Example:
        >>> import qpn
        >>> class Kept(qpn.Observable):
        ...     readout = qpn.FourierReadout((qpn.Window(0, bits=1),))
        ...     def eigenvalues(self, shots):
        ...         return 1.0 * shots.kept
        >>> oracle = qpn.NeuronOracle(qpn.device_problem(), "emulator", seed=1)
        >>> round(oracle.query(Kept(), tolerance=0.02).value, 1)
        0.3
    """

    @property
    @abstractmethod
    def readout(self) -> Readout:
        """The `FourierReadout` or `ShiftReadout` whose shots measure it."""

    @abstractmethod
    def eigenvalues(self, shots: Shots) -> Floats:
        """One real number for each shot, from `shots.outcomes` and `shots.kept`."""

    @property
    def spectrum(self) -> tuple[float, float]:
        """Bounds on the eigenvalues. Shots and error bars rest on them, so they are checked."""
        return -1.0, 1.0

    @property
    def family(self) -> int:
        """How many observables of this kind share the readout. One batch answers all of them."""
        return 1


class Projector(Observable):
    """An observable with the eigenvalues 0 and 1."""

    @property
    def spectrum(self) -> tuple[float, float]:
        return 0.0, 1.0


@checked_dataclass
@dataclass(frozen=True)
class InnerProduct(Observable):
    """The observable that verifies a period: the Hermitian part of (D.50), over its norm.

    Its mean is `C(shift) = E[g(x) g(x + shift e_k)]` for the amplitude label. For the register
    label it is the same of the rounded label h, divided by the sum of `h**2` over its levels.

    Args:
        coordinate: k, from 0.
        shift: In grid steps. It wraps round the grid.
        wrap: 1, or -1 to negate the terms that wrap round.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.device_problem(), "emulator", worst_case="up")
        >>> whole, shifted = oracle.query_all([qpn.InnerProduct(0, t) for t in (0, 11)], 1e-6)
        >>> round(shifted.value / whole.value, 1)  # The period is 10.94 steps.
        0.9
    """

    coordinate: int
    shift: int
    wrap: int = 1

    @property
    def readout(self) -> Readout:
        return ShiftReadout(self.coordinate, self.shift, self.wrap)

    def eigenvalues(self, shots: Shots) -> Floats:
        return np.where(shots.kept, 1.0 - 2.0 * shots.outcomes[:, 0], 0.0)


@checked_dataclass
@dataclass(frozen=True)
class FrequencyBand(Projector):
    """Projects on a kept label and a Fourier outcome y with `low <= |y + dither| < high`.

    Outcomes from q/2 up count as negative. One batch of shots answers all bands of a window.

    Args:
        window: The bits that are transformed, and their dither.
        low: The least size in the band, in bins.
        high: The first size past it.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.device_problem(), "emulator", seed=1)
        >>> bands = [qpn.FrequencyBand(qpn.Window(0, bits=5), low, low + 2) for low in (2, 4)]
        >>> [round(answer.value, 1) for answer in oracle.query_all(bands, tolerance=0.02)]
        [0.3, 0.0]
    """

    window: Window
    low: int
    high: int

    @property
    def readout(self) -> Readout:
        return FourierReadout((self.window,))

    @property
    def family(self) -> int:
        return ((1 << self.window.bits) // 2 + 2) ** 2 // 2

    def eigenvalues(self, shots: Shots) -> Floats:
        sizes = np.abs(signed(shots.outcomes[:, 0], self.window.bits) + self.window.dither)
        return np.where(shots.kept & (self.low <= sizes) & (sizes < self.high), 1.0, 0.0)


@dataclass(frozen=True)
class SignProduct(Projector):
    """Projects on a kept label and two Fourier outcomes whose product has the given sign."""

    windows: tuple[Window, Window]
    sign: int

    @property
    def readout(self) -> Readout:
        return FourierReadout(self.windows)

    @property
    def family(self) -> int:
        return 2

    def eigenvalues(self, shots: Shots) -> Floats:
        signs = np.ones(len(shots.kept), dtype=np.int64)
        for outcomes, window in zip(shots.outcomes.T, self.windows, strict=True):
            # The outcome q/2 is its own negative, so like 0 it has no sign.
            signs *= np.sign(signed(outcomes, window.bits)) * (2 * outcomes != 1 << window.bits)
        return (shots.kept & (signs == self.sign)).astype(float)


@dataclass(frozen=True)
class Reflection(Observable):
    """2 P - 1. It fills the norm that a query allows, so it halves the error on P."""

    projector: Projector

    @property
    def readout(self) -> Readout:
        return self.projector.readout

    @property
    def family(self) -> int:
        return self.projector.family

    def eigenvalues(self, shots: Shots) -> Floats:
        return 2 * self.projector.eigenvalues(shots) - 1


def checked_eigenvalues(observable: Observable, shots: Shots) -> Floats:
    """The value that each shot measured, which must lie in the observable's spectrum."""
    values, (low, high) = np.asarray(observable.eigenvalues(shots)), observable.spectrum
    name = type(observable).__name__
    if values.shape != shots.kept.shape or values.dtype.kind not in "biuf":
        raise InputError(f"{name}.eigenvalues must return one real number for each shot.")
    margin = _ROUNDING * (high - low)
    if (outside := values[~((low - margin <= values) & (values <= high + margin))]).size:
        raise InputError(
            f"{name} has the eigenvalue {outside[0]:g}, outside its spectrum from {low:g} to "
            f"{high:g}, so its error bar would be wrong. Scale it, or widen `spectrum`."
        )
    return values.clip(float(low), float(high))


def check_observable(observable: Observable) -> None:
    """Refuse an observable that is not what it declares, before any copy is spent on it."""
    inner = observable.projector if type(observable) is Reflection else observable
    if type(inner) in (InnerProduct, FrequencyBand, SignProduct):
        return
    if not isinstance(inner, Observable):
        raise InputError(f"a query needs an Observable, not {type(inner).__name__}.")
    (low, high), readout = observable.spectrum, observable.readout
    if not (-np.inf < low < high < np.inf and observable.family >= 1):
        raise InputError(
            f"{type(inner).__name__} needs a finite spectrum (low, high) with low < high, and a "
            "family of at least 1."
        )
    widths = [w.bits for w in readout.windows] if isinstance(readout, FourierReadout) else [1]
    sizes = [*(1 << min(bits, 62) for bits in widths), 2]
    if sum(widths) <= _TRIED_BITS:
        rows = np.indices(sizes).reshape(len(sizes), -1).T
    else:
        rows = np.random.default_rng(0).integers(
            sizes, size=(2**_TRIED_BITS // len(sizes), len(sizes))
        )
    always_kept = isinstance(readout, FourierReadout) and not readout.filtered
    checked_eigenvalues(observable, Shots(rows[:, :-1], (rows[:, -1] == 0) | always_kept))


def signed(outcomes: Integers, bits: int) -> Integers:
    """Fourier outcomes as frequencies: those from q/2 up are negative."""
    half = 1 << (bits - 1)
    return (outcomes + half) % (2 * half) - half
