"""A lab's rules. Each field is a key of the settings file, and its metadata gives the bounds."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, time, timedelta
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Literal
from zoneinfo import ZoneInfo

from bot.core.clock import DAY, HOUR, MINUTE, QuietHours

SMALLEST_NODE_WITH_A_SPARE = 4
_SLURM_NAME = r"\w[\w.+-]{0,99}"
_UP_TO_A_MONTH = {"ge": timedelta(), "le": 31 * DAY}
_UP_TO_TEN_YEARS = {"ge": MINUTE, "le": 3660 * DAY}


def matches(node: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(node, pattern) for pattern in patterns)


@dataclass(frozen=True)
class NodePolicy:
    spare_gpus: int | None = field(default=None, metadata={"ge": 0})


@dataclass(frozen=True)
class NodeGroup:
    nodes: frozenset[str]  # names, in which * and ? and [0-9] stand for others
    spare_gpus: int | None = field(default=None, metadata={"ge": 0})


@dataclass(frozen=True)
class Tier:
    """Other limits for some people, on some nodes, or both. What it leaves out is as for everyone."""

    people: frozenset[str] | None = None  # sign-in names or ids
    group: str | None = None
    max_gpus: int | None = field(default=None, metadata={"ge": 0})
    burst_gpus: int | None = field(default=None, metadata={"ge": 0})
    burst_for: timedelta | None = field(default=None, metadata={"ge": MINUTE, "le": 31 * DAY})


@dataclass(frozen=True)
class Submission:
    """What an sbatch line names. What is left out is as for the whole cluster, or else Slurm's default."""

    partition: str | None = None  # or several, parted by commas, of which the best is taken
    qos: str | None = None
    account: str | None = None
    burst_qos: str | None = None
    preemptible_partition: str | None = None
    preemptible_qos: str | None = None

    def __post_init__(self) -> None:
        for key in fields(Submission):
            pattern = rf"{_SLURM_NAME}( *, *{_SLURM_NAME})*" if "partition" in key.name else _SLURM_NAME
            if (value := getattr(self, key.name)) and not re.fullmatch(pattern, value, re.ASCII):
                raise ValueError(f"{key.name} is not a name that Slurm takes")


@dataclass(frozen=True)
class SlurmPolicy(Submission):
    """One cluster. Its table is named for the node whose agent reads it."""

    nodes: frozenset[str] | None = None
    max_jobs: int | None = field(default=None, metadata={"ge": 1})
    timezone: ZoneInfo | None = None  # of the login node's clock, if that is not the lab's
    groups: Mapping[str, Submission] = field(default_factory=dict)
    tiers: Mapping[str, Submission] = field(default_factory=dict)


@dataclass(frozen=True)
class Policy:
    timezone: ZoneInfo
    admins: frozenset[str] = frozenset()
    email_domains: frozenset[str] = frozenset()
    accounts: Mapping[str, str] = field(default_factory=dict)
    ignore_users: frozenset[str] = frozenset()
    max_gpus: int = field(default=4, metadata={"ge": 1})
    burst_gpus: int = field(default=0, metadata={"ge": 0})
    burst_for: timedelta = field(default=HOUR, metadata={"ge": MINUTE, "le": 31 * DAY})
    limit_per: Literal["cluster", "node"] = "cluster"
    spare_gpus: int = field(default=1, metadata={"ge": 0})
    short_job: timedelta = field(default=10 * MINUTE, metadata=_UP_TO_A_MONTH)
    limit_grace: timedelta = field(default=2 * MINUTE, metadata=_UP_TO_A_MONTH)
    notice: timedelta = field(default=3 * HOUR, metadata=_UP_TO_A_MONTH)
    announce_above: float = field(default=4, metadata={"ge": 0})
    answer_within: timedelta = field(default=2 * HOUR, metadata={"ge": MINUTE, "le": 31 * DAY})
    quiet_hours: QuietHours = field(default=QuietHours(time(22), time(8)))
    stale_after: timedelta = field(default=MINUTE, metadata={"ge": timedelta(seconds=20), "le": DAY})
    max_length: timedelta = field(default=7 * DAY, metadata=_UP_TO_TEN_YEARS)
    horizon: timedelta = field(default=30 * DAY, metadata=_UP_TO_TEN_YEARS)
    max_booked: float = field(default=672, metadata={"gt": 0})
    commands_per_minute: int = field(default=30, metadata={"ge": 1, "le": 100_000})
    weekly_digest: bool = True
    url: str | None = None  # where people's browsers reach the bot
    nodes: Mapping[str, NodePolicy] = field(default_factory=dict)
    groups: Mapping[str, NodeGroup] = field(default_factory=dict)
    tiers: Mapping[str, Tier] = field(default_factory=dict)
    slurm: Mapping[str, SlurmPolicy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, tier in self.tiers.items():
            if tier.group and tier.group not in self.groups:
                raise ValueError(f"tiers.{name}.group: there is no table [groups.{tier.group}]")
        for login, cluster in self.slurm.items():
            for kind, known in ("groups", self.groups), ("tiers", self.tiers):
                for name in sorted(getattr(cluster, kind).keys() - known.keys()):
                    raise ValueError(f"slurm.{login}.{kind}.{name}: there is no table [{kind}.{name}]")

    def is_slurms(self, node: str) -> bool:
        """Of a node that has a token. Only the settings can make it Slurm's, never a report."""
        return node in self.slurm or any(matches(node, cluster.nodes or ()) for cluster in self.slurm.values())

    @cached_property
    def groups_of(self) -> Callable[[str], tuple[str, ...]]:
        """The groups that a node is in, in the order of the settings."""
        groups = self.groups.items()
        return cache(lambda node: tuple(name for name, group in groups if matches(node, group.nodes)))

    def spare_on(self, node: str, installed_gpus: int) -> int:
        for rules in (self.nodes.get(node), *map(self.groups.get, self.groups_of(node))):
            if rules and rules.spare_gpus is not None:
                return rules.spare_gpus
        return self.spare_gpus if installed_gpus >= SMALLEST_NODE_WITH_A_SPARE else 0

    def is_large(self, gpus: int, length: timedelta) -> bool:
        return gpus * length / HOUR > self.announce_above

    def notice_from(self, moment: datetime) -> datetime:
        return self.after_waking(moment, self.notice) if self.notice else moment

    def after_waking(self, moment: datetime, length: timedelta = timedelta()) -> datetime:
        return self.quiet_hours.after_waking(moment, length, self.timezone)
