"""The names of a study's settings. Each is also a column of the sweep's file."""

PROBLEM_TABLES = ("target", "inputs", "label", "prior")
WEIGHT_KEYS = ("dimension", "neurons", "norm", "sigma_norm", "weight_range")
NEURON_KEYS = ("problem", *WEIGHT_KEYS, *PROBLEM_TABLES)

KEYS = ("name", "method", "backend", "epsilon", "copies", "problem", *WEIGHT_KEYS)
TABLES = (*PROBLEM_TABLES, "dnf", "options", "backend")


def is_setting(key: str) -> bool:
    """Whether `key` is one of `KEYS`, or TABLE.KEY for one of `TABLES`."""
    head, dot, _ = key.partition(".")
    return head in (TABLES if dot else KEYS)
