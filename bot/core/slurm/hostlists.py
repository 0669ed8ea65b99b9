"""Slurm's short way of naming many nodes."""

import re
from collections import defaultdict
from collections.abc import Iterable

_NUMBERED = re.compile(r"(.*?)(\d{1,9})")


def hostlist(names: Iterable[str]) -> str:
    """gpu[01-03,07],mix01"""
    families: dict[tuple[str, int], list[str]] = defaultdict(list)
    for name in names:
        found = _NUMBERED.fullmatch(name)
        stem, digits = found.groups() if found else (name, "")
        families[stem, len(digits)].append(digits)
    return ",".join(stem + _ranges(sorted(set(numbers))) for (stem, _), numbers in families.items())


def _ranges(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in numbers:
        if runs and int(runs[-1][-1]) == int(number) - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return f"[{','.join(map('-'.join, runs))}]"
