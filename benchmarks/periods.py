"""How often `qpn period` is right, how honest its error bars are, and what it makes of no period.

python benchmarks/periods.py [WAVES [FIRST_SEED]]
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

import qpn

EPSILONS = (0.01, 0.05, 0.25, 0.6)


def red_noise(rng: np.random.Generator, length: int, memory: float) -> np.ndarray:
    """A stationary first-order autoregression of variance 1."""
    kernel = memory ** np.arange(600) * np.sqrt(1 - memory**2)
    return np.convolve(rng.normal(size=length + 599), kernel, "valid")


def random_wave(rng: np.random.Generator) -> tuple[np.ndarray, float, list[str]]:
    """The values, their period, and what went into them."""
    length = int(np.exp(rng.uniform(np.log(100), np.log(4000))))
    period = float(np.exp(rng.uniform(np.log(4), np.log(length / 6))))
    kind = str(rng.choice(["whole", "rational", "irrational"]))
    parts = {"whole": 1, "rational": int(rng.choice([2, 3, 4, 5, 10]))}.get(kind)
    period = round(period * parts) / parts if parts else period
    x = np.arange(length)
    phase = (x / period + rng.random()) % 1
    shape = str(rng.choice(["sine", "harmonics", "pulses"], p=[0.25, 0.5, 0.25]))
    if shape == "pulses":
        width = max(rng.uniform(0.02, 0.15), 0.6 / period)
        values = np.exp(-0.5 * ((phase - 0.5) / width) ** 2)
        if period > 12 and rng.random() < 0.4:
            values = 1.0 * (phase < max(2 * width, 2 / period))
    else:
        count = 1 if shape == "sine" else min(int(rng.integers(2, 7)), int((period - 0.5) / 2))
        sizes, shifts = rng.uniform(0.2, 1, count), rng.random(count)
        values = np.cos(2 * np.pi * (np.outer(phase, np.arange(1, count + 1)) + shifts)) @ sizes
    values = (values - values.mean()) / values.std()
    traits = ["smooth or pulsed", kind, shape]
    noise = str(rng.choice(["no noise", "white noise", "red noise"], p=[0.3, 0.45, 0.25]))
    memory = rng.uniform(0.3, 0.9) if noise == "red noise" else 0.0
    if noise != "no noise":
        values += np.exp(rng.uniform(np.log(0.02), np.log(0.6))) * red_noise(rng, length, memory)
    if rng.random() < 0.3:
        traits.append("trend")
        along = x / length
        values += rng.normal(0, 8) * [along, along**2, np.exp(2 * along) / 6][rng.integers(3)]
    if rng.random() < 0.3:
        traits.append("rounding")
        values = np.round(values * rng.choice([3, 10, 100]))
    if rng.random() < 0.3:
        traits.append("gaps")
        values[rng.random(length) < rng.uniform(0.02, 0.2)] = np.nan
        start = rng.integers(length)
        values[start : start + rng.integers(length // 8)] = np.nan
    return values * 10.0 ** rng.integers(-3, 4) + rng.choice([0, 100]), period, [*traits, noise]


def sharp_wave(rng: np.random.Generator) -> tuple[np.ndarray, float, list[str]]:
    """The same for a shape with jumps or corners, whose period is short enough for it to alias."""
    length = int(np.exp(rng.uniform(np.log(60), np.log(1500))))
    period = float(np.exp(rng.uniform(np.log(2.2), np.log(min(40, length / 4)))))
    parts = int(rng.choice([0, 1, 2, 3, 4, 5, 7, 10]))
    period = round(period * parts) / parts if parts else period
    x, duty = np.arange(length), rng.uniform(0.2, 0.8)
    phase = (x / period + rng.choice([0, rng.random()])) % 1
    shapes = {
        "saw": phase,
        "square": 1.0 * (phase < duty),
        "triangle": np.minimum(phase / duty, (1 - phase) / (1 - duty)),
        "decay": np.exp(-5 * duty * phase),
        "rectified": np.sin(np.pi * phase),
        "stairs": np.floor(4 * phase),
    }
    shape = shapes[str(rng.choice(list(shapes)))]
    if not np.ptp(shape):  # Every sample missed the square's top, or its foot.
        return sharp_wave(rng)
    values = (shape - shape.mean()) / shape.std()
    if rng.random() < 0.6:
        size = np.exp(rng.uniform(np.log(0.005), np.log(0.4)))
        values += size * red_noise(rng, length, rng.choice([0, 0, 0.7]))
    if rng.random() < 0.25:
        values += rng.normal(0, 8) * x / length
    if rng.random() < 0.3:
        values = np.round(values * rng.choice([3, 10, 100]))
    if rng.random() < 0.25:
        values[rng.random(length) < rng.uniform(0.02, 0.2)] = np.nan
    # These repeat after 5 or 7 values, which qpn gives as the period, with the alias in a note.
    is_week = period in (5 / 2, 7 / 2, 7 / 3)
    return values, period, ["sharp, at 5/2, 7/2 or 7/3" if is_week else "sharp"]


def no_wave(rng: np.random.Generator) -> tuple[np.ndarray, str]:
    """Values with no period, and their kind."""
    length = int(np.exp(rng.uniform(np.log(30), np.log(2000))))
    along, white = np.linspace(0, 1, length), rng.normal(size=length)
    bend = rng.uniform(0.2, 6)
    curve = [along**bend, np.exp(bend * along), np.tanh(9 * bend * (along - rng.random()))]
    trend = 20 * curve[rng.integers(3)]
    kinds = {
        "white noise": white,
        "heavy tails": rng.standard_t(2, length),
        "rare events": 1.0 * (rng.random(length) < 0.1 + 3 / length),
        "red noise": red_noise(rng, length, rng.uniform(0.5, 0.98)),
        "random walk": white.cumsum(),
        "summed walk": white.cumsum().cumsum(),
        "trend": trend + rng.choice([0, 1]) * white,
        "rounded trend": np.round([trend, bend * length * along / 7][rng.integers(2)]),
    }
    kind = str(rng.choice(list(kinds)))
    return kinds[kind], kind


def main(count: int = 1000, first_seed: int = 800_000) -> None:
    rows: dict[str, Counter[str]] = {}
    for draw, seed in product((random_wave, sharp_wave), range(first_seed, first_seed + count)):
        values, period, traits = draw(np.random.default_rng(seed))
        epsilon = EPSILONS[seed % len(EPSILONS)]
        result = qpn.find_period(values, backend="emulator", epsilon=epsilon, seed=seed)
        miss = abs((result.period or 0) - period)
        right = miss <= 0.01 * period
        if result.verified and not right:
            print(f"seed {seed}: {period:.4f} {traits} was verified as {result.period}")
        for trait in traits:
            rows.setdefault(trait, Counter()).update(
                waves=1,
                right=int(right),
                verified=int(result.verified),
                wrongly=int(result.verified and not right),
                covered=int(miss <= 1.96 * (result.period_error or 0) + 1e-12),
            )
    print(
        "| Waves | Number | Within 1% | Verified | Wrongly | In the 95% bar |\n" + "|---" * 6 + "|"
    )
    for trait, row in sorted(rows.items()):
        right, verified, covered = (row[k] / row["waves"] for k in ("right", "verified", "covered"))
        print(
            f"| {trait} | {row['waves']} | {right:.1%} | {verified:.0%} | {row['wrongly']} "
            f"| {covered:.1%} |"
        )

    reported, verified = Counter[str](), Counter[str]()
    for seed in range(first_seed, first_seed + count):
        values, kind = no_wave(np.random.default_rng(seed))
        result = qpn.find_period(values, backend="emulator", epsilon=1, seed=seed)
        reported[kind] += result.period is not None
        verified[kind] += result.verified
    print(f"\nOf {count} series with no period, at epsilon 1:")
    print(f"{verified.total()} verified {dict(+verified)}")
    print(f"{reported.total()} with a period reported {dict(+reported)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
