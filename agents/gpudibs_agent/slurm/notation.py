"""Slurm's ways of writing lists of hosts, GRES, lengths and times. What cannot be read raises ValueError."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from gpudibs_agent.report import MAX_TEXT
from gpudibs_agent.slurm.report import MAX_NAMES, MAX_SECONDS

_MAX_EXPANDED = 100_000
_NOTHING = ("", "(null)", "N/A", "None")
_ITEM = re.compile(r"(?:[^,(\[]|\([^)]*\)|\[[^\]]*\])+")  # a comma inside brackets parts nothing
_GRES = re.compile(
    r"(?:gres[:/])?(?P<name>gpu|mps|shard)(?::(?P<type>\(null\)|[^:=(]+))??(?::no_consume)?"
    r"(?:[:=](?:\(CNT:)?(?P<count>\d+)(?P<unit>[KMG])?\)?)?(?:\((?P<detail>.*)\))?"
)
_LENGTH = re.compile(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)")


class Gres(NamedTuple):
    name: str  # gpu, mps or shard
    type: str | None
    amount: int
    indices: tuple[int, ...]  # of the devices in use, where given


def text(value: str) -> str | None:
    """As one printable line that fits a report."""
    line = " ".join("".join(each if each.isprintable() else " " for each in value[: 4 * MAX_TEXT]).split())
    return None if line in _NOTHING else line[:MAX_TEXT]


def names(value: str) -> tuple[str, ...]:
    return () if value in _NOTHING else tuple(name[:MAX_TEXT] for name in value.split(",") if name)[:MAX_NAMES]


def hosts(value: str) -> list[str]:
    """`gpu[08-10],rack[1-2]n[1,3]`"""
    found: list[str] = []
    for item in () if value in _NOTHING else _ITEM.findall(value):
        expanded = [""]
        for position, part in enumerate(re.split(r"[\[\]]", item)):
            endings = _padded_numbers(part) if position % 2 else [part]
            _check_size(len(found) + len(expanded) * len(endings))
            expanded = [start + ending for start in expanded for ending in endings]
        found += expanded
    return found


def count_tasks(value: str) -> int:
    """`1-9:2,20%4`"""
    return sum(len(_span(part)) for part in value.partition("%")[0].split(",") if part[-1:].isdigit())


@lru_cache(maxsize=4096)
def gres(value: str) -> tuple[Gres, ...]:
    """The GPUs and parts of GPUs in a GRES or TRES list: `gpu:a100:2(IDX:0,3)`, `gres:gpu:2`, `cpu=4,gres/gpu=2`."""
    return tuple(_gres(match) for item in _ITEM.findall(value) if (match := _GRES.fullmatch(item)))


def whole_gpus(value: str) -> tuple[int, str | None]:
    """How many a job's TRES list has, and their type if it names just one. An untyped count includes the typed ones."""
    amounts = {each.type: each.amount for each in gres(value) if each.name == "gpu"}
    untyped = amounts.pop(None, 0)
    return max(untyped, sum(amounts.values())), next(iter(amounts)) if len(amounts) == 1 else None


def seconds(value: str) -> int | None:
    """`1-02:03:04` or `3:04`. None for UNLIMITED, NOT_SET and the like."""
    if not (match := _LENGTH.fullmatch(value)):
        return None
    days, hours, minutes, rest = (int(part or 0) for part in match.groups())
    return min(((days * 24 + hours) * 60 + minutes) * 60 + rest, MAX_SECONDS)


def seconds_until(value: str, now: float) -> int | None:
    """For a time in the format that `Commands` asks for. None for N/A and Unknown."""
    stamp = value.partition("_")[0]
    return min(max(0, round(int(stamp) - now)), MAX_SECONDS) if stamp.isdigit() else None


def _gres(match: re.Match[str]) -> Gres:
    amount = int(match["count"] or 1) * 1024 ** " KMG".index(match["unit"] or " ")
    return Gres(match["name"], text(match["type"] or ""), amount, _indices(match["detail"] or ""))


def _indices(detail: str) -> tuple[int, ...]:
    if re.fullmatch(r"IDX:[\d,-]+", detail):
        return tuple(map(int, _padded_numbers(detail[4:])))
    if re.fullmatch(r"[\d/,-]+", detail):  # `0/4,3/4`: the shards in use on each device
        return tuple(index for index, use in enumerate(detail.split(",")) if use.partition("/")[0] not in ("0", "-"))
    return ()


def _padded_numbers(value: str) -> list[str]:
    found: list[str] = []
    for part in value.split(","):
        span, width = _span(part), len(part.partition("-")[0])
        _check_size(len(found) + span.stop - span.start)
        found += (str(number).zfill(width) for number in span)
    return found


def _span(value: str) -> range:
    if not (match := re.fullmatch(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", value)):
        raise ValueError(f"{value[:40]!r} is not a range of numbers")
    return range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))


def _check_size(size: int) -> None:
    if size > _MAX_EXPANDED:
        raise ValueError(f"a list of nodes or devices has over {_MAX_EXPANDED} items")
