"""Least-squares fits of a trend plus the harmonics of one frequency."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from qpn.model.arrays import Complexes, Floats
from qpn.periods import trend
from qpn.periods.noise import NoiseSpectrum
from qpn.periods.pattern import Pattern
from qpn.periods.series import TimeSeries
from qpn.periods.simplicity import description_length, envelope

# Harmonics that are tried: enough for jumps, whose harmonics alias, and all resolved ones up to
# the most. Each needs a few values, or the fit would follow the noise.
_USUAL_HARMONICS, MOST_HARMONICS, _VALUES_PER_HARMONIC = 96, 1024, 4
# Nats that a harmonic costs beyond its description, so that noise alone adds few.
_HARMONIC_COST = 0.7
# A residual under this share of the variance is the arithmetic's own.
_FAINTEST = 1e-11
# Rounding is noise, however regular, up to this share of the range. Coarser steps are the shape.
_COARSEST_ROUNDING = 0.1
# Keeps the normal equations solvable where gaps or aliases make two columns alike.
_RIDGE = 1e-9
# Fewer harmonics than this cannot be told from a smooth wave's.
_FEWEST_IN_A_JUMP = 7
# The harmonics of so few cycles cover much of any spectrum, and leave little to judge noise by.
FEW_CYCLES = 4
_GLANCED_HARMONICS, _SHAPE_ROUNDS, _NEWTON_STEPS = 12, 3, 8


class Fitter:
    """Fits waves to one series."""

    def __init__(self, series: TimeSeries) -> None:
        self.series, self.length, self.count = series, len(series), series.count
        self.polynomials = trend.polynomials(series.known)
        self.least_variance = _FAINTEST * float(series.numbers @ series.numbers) / self.count
        if series.rounding <= _COARSEST_ROUNDING:
            self.least_variance = max(self.least_variance, series.rounding**2 / 12)
        # Sums over x are taken in blocks, as two small tables of phases and one matrix product.
        self._block = math.isqrt(self.length - 1) + 1
        self._blocked = self._blocks(np.vstack([series.numbers, self.polynomials]))
        self._trend_sizes = self.polynomials @ series.numbers

    def fit(self, frequency: float, beside: "Wave | None" = None) -> "Wave":
        """The simplest good fit near `frequency`.

        To be compared with the longer wave `beside`, it gets as many harmonics, since its aliases
        may be the very same lines, and no freer a trend.
        """
        wave = None
        for _ in range(_SHAPE_ROUNDS):
            most = self.most_harmonics(frequency, beside.harmonics if beside else 0)
            degree = trend.most_degree(beside.cycles if beside else frequency * self.length)
            shape = self._best_shape(frequency, min(most, 2 * _USUAL_HARMONICS), degree)
            if most > 2 * _USUAL_HARMONICS and shape[0] > _USUAL_HARMONICS / 4:
                shape = self._best_shape(frequency, most, degree)
            if wave is not None and shape == (wave.harmonics, wave.degree):
                break
            wave = self._settled(self._solved(frequency, *shape))
            if abs(wave.frequency - frequency) <= wave.white_error:
                break
            frequency = wave.frequency
        assert wave is not None
        return wave

    def refit(self, wave: "Wave", harmonics: int) -> "Wave":
        """The best fit near `wave` with so many harmonics."""
        return self._settled(self._solved(wave.frequency, harmonics, wave.degree))

    def glance(self, frequency: float) -> "Wave":
        """A quick fit, of a few harmonics."""
        harmonics = min(_GLANCED_HARMONICS, self.most_harmonics(frequency))
        return self._solved(frequency, harmonics, trend.most_degree(frequency * self.length))

    def unexplained(self, values: Floats, degree: int = trend.MOST_DEGREE) -> float:
        """The variance that a polynomial leaves in `values`."""
        left = values - (self.polynomials[: degree + 1] @ values) @ self.polynomials[: degree + 1]
        return max(float(left @ left) / (self.count - degree - 1), self.least_variance)

    def distinct_phases(self, frequency: float) -> int:
        """How many steps it takes to come back to a phase, to within a bin's drift."""
        turns = frequency * np.arange(1, 2 * MOST_HARMONICS + 1)
        meetings = np.flatnonzero(np.abs(turns - np.rint(turns)) * self.length < 1)
        return int(meetings[0]) + 1 if len(meetings) else self.length

    def transform(self, values: Floats, frequencies: Floats) -> Complexes:
        """The sum of values[x] exp(2 pi i f x), for each frequency f."""
        return self._transform(self._blocks(values[None]), frequencies)[0]

    def synthesis(self, coefficients: Floats, frequencies: Floats) -> Floats:
        """The sum of a cos + b sin over the frequencies, for coefficients a, b, a, b, ..."""
        inner, outer = self._phases(frequencies)
        weighted = outer.conj() * np.ascontiguousarray(coefficients).view(complex)
        values = weighted.view(float) @ inner.view(float).T
        return values.ravel()[: self.length] * self.series.known

    def _blocks(self, rows: Floats) -> Floats:
        padded = np.zeros((len(rows), self._block**2))
        padded[:, : self.length] = rows
        return padded.reshape(len(rows), self._block, self._block)

    def _phases(self, frequencies: Floats) -> tuple[Complexes, Complexes]:
        turns = np.outer(np.arange(self._block), frequencies)
        return np.exp(2j * np.pi * turns), np.exp(2j * np.pi * (turns * self._block % 1))

    def _transform(self, blocked: Floats, frequencies: Floats) -> Complexes:
        inner, outer = self._phases(frequencies)
        return ((blocked @ inner.view(float)).view(complex) * outer).sum(axis=1)

    def _equations(self, frequency: float, harmonics: int, degree: int) -> tuple[Floats, Floats]:
        """The normal equations, for the polynomials and then cos and sin of each harmonic."""
        lines = np.arange(2 * harmonics + 1, dtype=np.float64) * frequency
        sums = self._transform(self._blocked[: degree + 2], lines[1 : harmonics + 1]).view(float)
        window = self._transform(self._blocked[1:2], lines)[0]
        window *= self.count / window[0].real / 2
        apart = linalg.toeplitz(window[:harmonics])
        together = linalg.hankel(window[2 : harmonics + 2], window[harmonics + 1 :])
        first = degree + 1
        gram = np.eye(first + 2 * harmonics)
        gram[:first, first:], gram[first:, :first] = sums[1:], sums[1:].T
        block = gram[first:, first:]
        block[::2, ::2], block[1::2, 1::2] = (apart + together).real, (apart - together).real
        block[1::2, ::2] = (together + apart).imag
        block[::2, 1::2] = block[1::2, ::2].T
        block[np.diag_indices(2 * harmonics)] += _RIDGE * self.count
        return gram, np.concatenate([self._trend_sizes[:first], sums[0]])

    def most_harmonics(self, frequency: float, wanted: int = 0) -> int:
        """Those worth trying. They end before one aliases to within a bin of another."""
        most = min(max(_USUAL_HARMONICS, wanted, round(0.5 / frequency)), MOST_HARMONICS)
        phases = self.distinct_phases(frequency)
        # Gaps may hide some phases altogether, as weekends do.
        seen = int(np.count_nonzero(np.bincount(self.series.points % phases)))
        distinct = max(1, (seen - (seen < phases)) // 2)
        # With nearly all the lines, an alias could win by the few that each leaves out.
        most = distinct if distinct < min(1.5 * most, MOST_HARMONICS) else most
        return min(most, distinct, self.count // _VALUES_PER_HARMONIC)

    def _best_shape(self, frequency: float, most: int, degree: int) -> tuple[int, int]:
        """The number of harmonics and the trend's degree that describe the values most briefly."""
        first = 1 + degree
        gram, sums = self._equations(frequency, most, degree)
        total = float(self.series.numbers @ self.series.numbers)

        def gains(columns: np.ndarray) -> Floats:
            lower = linalg.cholesky(gram[np.ix_(columns, columns)], lower=True, check_finite=False)
            return linalg.solve_triangular(lower, sums[columns], lower=True) ** 2

        def variances(left: Floats, columns: np.ndarray) -> Floats:
            return np.maximum(left / np.maximum(self.count - columns, 0.5), self.least_variance)

        gained = gains(np.arange(len(sums)))
        powers, orders = gained[first::2] + gained[first + 1 :: 2], np.arange(1, most + 1)
        noise = variances(total - gained[:first].sum() - powers.cumsum(), first + 2 * orders)
        lengths = np.tril(np.log1p(envelope(powers) / (2 * noise[:, None]))).sum(axis=1)
        costs = self.count / 2 * np.log(noise) + lengths + _HARMONIC_COST * orders
        harmonics = 1 + int(np.argmin(costs))

        gained = gains(np.r_[0, first : first + 2 * harmonics, 1:first])
        degrees = np.arange(first)
        noise = variances((total - gained.cumsum())[-first:], 2 * harmonics + 1 + degrees)
        costs = self.count / 2 * np.log(noise) + math.log(self.count) * degrees
        return harmonics, int(np.argmin(costs))

    def _solved(self, frequency: float, harmonics: int, degree: int) -> "Wave":
        gram, sums = self._equations(frequency, harmonics, degree)
        inverse = linalg.cho_solve(linalg.cho_factor(gram), np.eye(len(sums)), check_finite=False)
        return Wave(self, frequency, degree, inverse @ sums, inverse)

    def _settled(self, wave: "Wave") -> "Wave":
        """Gauss-Newton steps in the frequency, while they help."""
        for _ in range(_NEWTON_STEPS):
            step = float(np.clip(wave.newton_step, -0.5 / self.length, 0.5 / self.length))
            if abs(step) < wave.white_error / 20 or not 1 / self.length < wave.frequency + step:
                break
            moved = self._solved(wave.frequency + step, wave.harmonics, wave.degree)
            if moved.residual @ moved.residual >= wave.residual @ wave.residual:
                break
            wave = moved
        return wave


@dataclass(frozen=True, eq=False)
class Wave:
    """One fit. `coefficients` are the polynomials' and then the harmonics', as is `inverse`."""

    fitter: Fitter
    frequency: float
    degree: int
    coefficients: Floats
    inverse: Floats

    @property
    def period(self) -> float:
        # A step past the Nyquist frequency is the same wave.
        return 1 / min(self.frequency, 1 - self.frequency)

    @property
    def cycles(self) -> float:
        return self.fitter.length / self.period

    @property
    def harmonics(self) -> int:
        return (len(self.coefficients) - self.degree - 1) // 2

    @property
    def lines(self) -> Floats:
        return np.arange(1, self.harmonics + 1, dtype=np.float64) * self.frequency

    @cached_property
    def trend(self) -> Floats:
        return self.coefficients[: self.degree + 1] @ self.fitter.polynomials[: self.degree + 1]

    @cached_property
    def periodic(self) -> Floats:
        return self.fitter.synthesis(self.coefficients[self.degree + 1 :], self.lines)

    @property
    def aliased(self) -> Floats:
        """The part of `periodic` from harmonics past the Nyquist frequency."""
        is_aliased = np.repeat(self.lines > 0.5 + 0.5 / self.fitter.length, 2)
        return self.fitter.synthesis(self.coefficients[self.degree + 1 :] * is_aliased, self.lines)

    @cached_property
    def residual(self) -> Floats:
        return self.fitter.series.numbers - self.trend - self.periodic

    @cached_property
    def variance(self) -> float:
        """Of the noise."""
        free = max(0.5, self.fitter.count - len(self.coefficients) - 1)
        return max(float(self.residual @ self.residual) / free, self.fitter.least_variance)

    @cached_property
    def powers(self) -> Floats:
        """The sum of squares that each harmonic explains, and no other term could."""
        each = (self.coefficients**2 / np.diag(self.inverse))[self.degree + 1 :]
        return each[::2] + each[1::2]

    @cached_property
    def cost(self) -> float:
        """The nats that it takes to give the table by this fit, up to a constant."""
        count = self.fitter.count
        shape = description_length(self.powers, self.period, 2 * self.variance, hump=self._is_hump)
        terms = _HARMONIC_COST * self.harmonics + math.log(count) * self.degree
        return count / 2 * math.log(self.variance) + shape + terms

    @cached_property
    def pattern(self) -> Pattern:
        """The values less the trend, over the steps that it takes to come back to a phase."""
        repeat = self.fitter.distinct_phases(self.frequency)
        levelled = self.periodic + self.residual
        # Red noise sets one cycle apart from the next by more than its variance would.
        [slow] = self.noise.level(np.array([1 / repeat])).variance
        return Pattern.of(levelled, self.fitter.series.known, repeat, max(self.variance, slow))

    @property
    def _is_hump(self) -> bool:
        """Asked only where the harmonics reach all the phases, so that an alias fits as well."""
        repeat = self.fitter.distinct_phases(self.frequency)
        return repeat <= 4 * self.harmonics and self.pattern.is_hump(round(repeat / self.period))

    @cached_property
    def noise(self) -> NoiseSpectrum:
        fitter = self.fitter
        return NoiseSpectrum(
            self.residual, fitter.count, self.lines, self.degree, fitter.least_variance
        )

    @cached_property
    def _slope(self) -> tuple[float, float]:
        """The fit's derivative in the frequency: times the residual, and its own new square."""
        fitter, first = self.fitter, self.degree + 1
        turned = self.coefficients[first:].reshape(-1, 2)[:, ::-1] * [1, -1]
        turned = turned * np.arange(1, self.harmonics + 1)[:, None]
        offsets = 2 * np.pi * (np.arange(fitter.length) - fitter.length / 2)
        slope = offsets * fitter.synthesis(turned.ravel(), self.lines)
        sums = np.r_[
            fitter.polynomials[:first] @ slope, fitter.transform(slope, self.lines).view(float)
        ]
        return float(slope @ self.residual), max(slope @ slope - sums @ self.inverse @ sums, 1e-200)

    @property
    def newton_step(self) -> float:
        return self._slope[0] / self._slope[1]

    @property
    def white_error(self) -> float:
        """The frequency's standard error if the noise were white."""
        return math.sqrt(self.variance / self._slope[1])

    @property
    def period_error(self) -> float:
        """A standard error from the noise at the wave's own lines, so that it may be correlated.

        It is widened by Student's t, so that 1.96 of them make a 95% interval.
        """
        level = (self.noise.at_worst if self.cycles < FEW_CYCLES else self.noise.near)(self.lines)
        weights = np.arange(1, self.harmonics + 1) ** 2 * (self.powers + 1e-300)
        shares = weights * level.variance / (weights @ level.variance)
        variance = weights @ level.variance / weights.sum()
        # Noise in the fitted harmonics steepens the wave, but tells nothing of its period.
        real = max(
            0.25, 1 - np.average(2 * level.variance / (self.powers + 1e-300), weights=weights)
        )
        student = special.stdtrit(2 / (shares**2 @ (1 / level.bins)), 0.975) / 1.96
        error = student * math.sqrt(variance / self._slope[1]) / real
        if self.harmonics >= _FEWEST_IN_A_JUMP:
            # A jump could lie anywhere between two sampled phases, and shows in high harmonics.
            # They hold half of its weight. A rougher wave has more jumps, and is no less certain.
            high = weights[self.fitter.most_harmonics(self.frequency) // 2 :]
            roughness = min(0.5, high.sum() / weights.sum())
            phases = self.fitter.distinct_phases(self.frequency)
            error = math.hypot(error, 2 * roughness**2 / (phases * self.fitter.length))
        return float(min(error * self.period**2, self.period))
