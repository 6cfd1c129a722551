"""The joint method against the quantum limit, and each method's copies and time against d.

python benchmarks/joint.py [limit] [few] [copies] [scaling] [aer]
"""

import resource
import sys
import time
from collections.abc import Callable

import numpy as np
from reliability import amplitude
from truth import weight_errors

import qpn
from qpn.neurons.estimators.rates import cramer_rao_errors


def learn(problem: qpn.Problem, seed: int, **arguments: object) -> qpn.NeuronResult:
    return qpn.learn(
        problem, **{"backend": "emulator", "seed": seed, "progress": False} | arguments
    )


def limit(first_seed: int = 3000) -> None:
    print("| d | Copies | RMS error over the bound | 68% bars that cover | 95% bars that cover |")
    print("|---" * 5 + "|")
    for dimension, copies, seeds in (
        (2, 1000, 500),
        (8, 1000, 200),
        (64, 1000, 30),
        (8, 100, 200),
        (8, 10_000, 100),
    ):
        ratios, scores = [], []
        for seed in range(first_seed, first_seed + seeds):
            problem = amplitude(dimension)(seed)
            result = learn(problem, seed, copies=copies)
            errors = weight_errors(problem, result.quantum_weights)
            ratios.extend(
                errors / cramer_rao_errors(problem.setting, problem.target.series, copies)
            )
            scores.extend(np.abs(errors) / result.quantum_errors)
        covered = " | ".join(f"{np.mean(np.less(scores, z)):.1%}" for z in (1, 1.96))
        print(
            f"| {dimension} | {copies:,} | {np.sqrt(np.mean(np.square(ratios))):.3f} | {covered} |"
        )


def few() -> None:
    print("| d | Trials with every weight within half a bin, from 100 copies |\n|---|---|")
    for dimension, seeds in (2, 200), (8, 100), (64, 100), (256, 40), (1024, 20):
        close = 0
        for seed in range(seeds):
            problem = amplitude(dimension)(seed)
            errors = weight_errors(problem, learn(problem, seed, copies=100).quantum_weights)
            close += np.abs(errors).max() <= problem.setting.bin / 2
        print(f"| {dimension:,} | {close} of {seeds} |")


def copies() -> None:
    print("| Method and settings, d = 8 | Least budget that verifies 36 of 40 |\n|---|---|")
    contenders: list[tuple[int, dict[str, object]]] = [(6, {"method": "joint"})]
    contenders.append((300, {"method": "hallgren"}))
    for signs in (3, 6, 10, 20, 40):
        contenders.append((300, {"method": "hallgren", "shift_shots": 0, "sign_shots": signs}))
    for budget, settings in contenders:
        while not _mostly_verified(copies=budget, **settings):
            budget = int(np.ceil(budget * 1.1))
        print(
            f"| {', '.join(f'{key} = {value}' for key, value in settings.items())} | {budget:,} |"
        )


def _mostly_verified(**arguments: object) -> bool:
    failures = 0
    for seed in range(40):
        failures += not learn(amplitude(8)(seed), seed, **arguments).verified
        if failures > 4:
            return False
    return True


def scaling() -> None:
    print("| Method | d | Verified | Median copies | Median CPU seconds |\n" + "|---" * 5 + "|")
    sizes = {"joint": (2, 8, 64, 256, 1024), "hallgren": (2, 8, 64, 256), "qsq": (2, 8, 32)}
    for method, dimensions in sizes.items():
        for dimension in dimensions:
            runs = [_timed(amplitude(dimension)(seed), seed, method=method) for seed in range(5)]
            verified = sum(result.verified for result, _ in runs)
            spent, seconds = np.median([(result.copies, cpu) for result, cpu in runs], axis=0)
            print(f"| {method} | {dimension:,} | {verified} of 5 | {spent:,.0f} | {seconds:.2f} |")


def aer() -> None:
    print("| d | Qubits | Copies | Verified | CPU seconds | Peak MiB |\n" + "|---" * 6 + "|")
    for dimension in (16, 64, 128):
        result, seconds = _timed(amplitude(dimension)(0), 0, backend="aer", copies=400)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(
            f"| {dimension} | {result.qubits:,} | {result.copies} | {result.verified} "
            f"| {seconds:.1f} | {peak:,} |"
        )


def _timed(problem: qpn.Problem, seed: int, **arguments: object) -> tuple[qpn.NeuronResult, float]:
    started = time.process_time()
    return learn(problem, seed, **arguments), time.process_time() - started


TABLES: dict[str, Callable[[], None]] = {t.__name__: t for t in (limit, few, copies, scaling, aer)}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
        print(flush=True)
