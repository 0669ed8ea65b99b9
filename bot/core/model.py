"""The records of people, nodes and breaches.

A *holder* is a person's id or, for a Unix account that is linked to nobody, `UNLINKED` plus the account's name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core.filters import ANY, Filter
from bot.core.hardware import Spec, spec_of
from bot.core.memo import Memo
from bot.core.table import Record

UNLINKED = "unix:"


@dataclass(frozen=True, slots=True)
class Lab(Record):
    """What there is only one of."""

    id: str = "lab"
    paused: bool = False
    last_reservation: int = 0
    up_at: datetime | None = None  # the last time at which the bot is known to have been running
    last_maintenance: int = 0
    link_key: str = ""  # signs the links to pages and feeds

    @property
    def key(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True)
class Person(Record):
    id: str
    name: str
    address: str  # how the chat service reaches them
    sign_in: str | None = None
    guest: bool = False
    member: bool = True

    @property
    def key(self) -> str:
        return self.id


LinkedBy = Literal["sign-in name", "code", "admin"]


@dataclass(frozen=True, slots=True)
class Link(Record):
    account: str
    person: str
    by: LinkedBy

    @property
    def key(self) -> str:
        return self.account

    @property
    def tags(self) -> Iterable[str]:
        return (self.person,)


@dataclass(frozen=True, slots=True)
class Pairing(Record):
    """A person's own word on an account, which outranks their sign-in name."""

    account: str
    person: str
    linked: bool

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Ruling(Record):
    """An admin's word in chat on whose an account is, or that its jobs do not count."""

    account: str
    person: str | None
    exempt: bool = False

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Feed(Record):
    """A person's calendar feed. Its link works for as long as the nonce stands."""

    person: str
    nonce: str

    @property
    def key(self) -> str:
        return self.person


@dataclass(frozen=True, slots=True)
class LinkCode(Record):
    """Held in memory only."""

    person: str
    code: str
    expires_at: datetime

    @property
    def key(self) -> str:
        return self.person

    @property
    def tags(self) -> Iterable[str]:
        return (self.code,)


@dataclass(frozen=True, slots=True)
class Visit(Record):
    """Where an account last let go of a GPU."""

    account: str
    node: str
    left_at: datetime

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Gpu:
    index: int
    uuid: str | None
    model: str | None
    fault: str | None = None
    faulty_since: datetime | None = None
    mib: int | None = None
    capability: str | None = None

    def spec(self, cuda: str | None = None) -> Spec:
        return spec_of(self.model, self.mib, self.capability, cuda)


@dataclass(frozen=True, slots=True)
class Holding:
    """One account's presence on one GPU. It is remembered briefly after `left_at`, in case it resumes."""

    gpu: int
    account: str | None  # None: owner unknown
    since: datetime
    pids: tuple[int, ...]
    idle_since: datetime | None = None  # None: it computes, or may
    maybe_older: bool = False  # the account was also there before an outage, perhaps without a break
    nudged: bool = False  # asked whether it is still needed
    known_by: str | None = None  # how the agent named the account
    left_at: datetime | None = None


NoBlame = Literal["unknown_owner", "unknown_order", "fault"]


@dataclass(frozen=True, slots=True)
class Shortage:
    """A node's lack of spare GPUs, with who is to be told, which is decided once."""

    since: datetime
    kind: Literal["last_spare", "make_room", "no_spare", "nobody"]
    account: str | None = None
    cause: NoBlame | None = None
    told: bool = False


@dataclass(frozen=True, slots=True)
class Trouble:
    """Something amiss on a node, of which its `account`, or else the admins, hear once."""

    kind: Literal["doubt", "fault", "unexplained", "dead"]
    gpu: int | None
    account: str | None
    detail: str
    since: datetime
    told_at: datetime | None = None
    gone_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Drive:
    path: str
    shared: bool
    used_mib: int
    free_mib: int
    homes: tuple[tuple[str, int], ...] = ()  # accounts and MiB, largest first

    @property
    def percent(self) -> float:
        return 100 * self.used_mib / max(1, self.used_mib + self.free_mib)


@dataclass(frozen=True, slots=True)
class DriveMark(Record):
    """When the admins were told of a full drive, or a person of their large home."""

    about: str
    told_at: datetime

    @property
    def key(self) -> str:
        return self.about


@dataclass(frozen=True, slots=True)
class Node(Record):
    name: str
    token_hash: str
    unknown_since: datetime | None
    heard_at: datetime | None = None  # the last good report; FOREVER for a simulated node that keeps reporting
    problem: str | None = None
    reported_down: bool = False
    gpus: tuple[Gpu, ...] = ()
    holdings: tuple[Holding, ...] = ()
    shortage: Shortage | None = None
    troubles: tuple[Trouble, ...] = ()
    drives: tuple[Drive, ...] = ()
    cuda: str | None = None  # the newest that its driver supports

    @property
    def key(self) -> str:
        return self.name

    @property
    def tags(self) -> Iterable[str]:
        return {holding.account for holding in self.holdings if holding.account}

    @property
    def known(self) -> bool:
        return self.unknown_since is None

    @property
    def healthy(self) -> list[int]:
        return [gpu.index for gpu in self.gpus if gpu.fault is None]

    @property
    def is_mixed(self) -> bool:
        return None not in self.models

    @property
    def models(self) -> Mapping[str | None, tuple[Gpu, ...]]:
        """What is booked separately, humblest first. A node with one model has only None, which means any GPU."""
        return _MODELS.get(self.name, self.gpus, _by_model, self.gpus)

    @property
    def specs(self) -> Mapping[str | None, Spec]:
        """Of each of its `models`."""
        return _SPECS.get(self.name, (self.gpus, self.cuda), _by_spec, self)

    def healthy_of(self, model: str | None) -> list[int]:
        return [gpu.index for gpu in self.gpus if gpu.fault is None and model in (None, gpu.model)]

    def model_of(self, index: int) -> str | None:
        return next((gpu.model for gpu in self.gpus if gpu.index == index), None) if self.is_mixed else None

    def spec(self, model: str | None) -> Spec:
        return self.specs.get(model) or _least_spec(self, model)


_MODELS, _SPECS = Memo[dict[str | None, tuple[Gpu, ...]]](), Memo[dict[str | None, Spec]]()


def _by_model(gpus: tuple[Gpu, ...]) -> dict[str | None, tuple[Gpu, ...]]:
    if len({gpu.model for gpu in gpus if gpu.model}) <= 1:
        return {None: gpus}
    named = sorted((gpu for gpu in gpus if gpu.model), key=lambda gpu: gpu.spec().worth)
    return {name: tuple(g for g in gpus if g.model == name) for name in dict.fromkeys(g.model for g in named)}


def _by_spec(node: Node) -> dict[str | None, Spec]:
    return {model: _least_spec(node, model) for model in node.models}


def _least_spec(node: Node, model: str | None) -> Spec:
    """Of the one with the least memory, since a reservation may get any of them."""
    alike = [gpu for gpu in node.gpus if gpu.model and model in (None, gpu.model)] or node.gpus
    least = min(alike, key=lambda gpu: (gpu.fault is not None, gpu.mib or 0), default=None)
    return least.spec(node.cuda) if least else spec_of(None)


@dataclass(frozen=True, slots=True)
class Watch(Record):
    """A wish to hear when GPUs become available."""

    person: str
    node: str | None
    gpus: int
    place: int  # in the order of asking
    expires_at: datetime
    found_on: str | None = None
    told_at: datetime | None = None
    over: bool = False
    wanted: Filter = ANY

    @property
    def key(self) -> str:
        return f"watch {self.person} {self.node or '-'} {self.wanted.typed}".rstrip()

    @property
    def tags(self) -> Iterable[str]:
        return f"of {self.person}", f"on {self.node or '-'}"

    @property
    def live(self) -> bool:
        return not self.over


Rule = Literal["over_limit", "last_spare"]


@dataclass(frozen=True, slots=True)
class HeldGpu:
    node: str
    gpu: int
    since: datetime
    idle: bool


@dataclass(frozen=True, slots=True)
class Evidence:
    held: tuple[HeldGpu, ...]  # oldest first
    allowance: int
    short_of_spares: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Episode(Record):
    """One holder's breach of one rule, from the first DM until it has been absent for an hour."""

    id: str
    rule: Rule
    holder: str
    node: str | None
    opened_at: datetime
    evidence: Evidence
    told_at: datetime | None = None
    reminded_at: datetime | None = None
    escalated_at: datetime | None = None
    snoozed_until: datetime | None = None
    contested: bool = False
    on_hold: bool = False  # the bot is paused, or cannot tell whether the breach goes on
    absent_since: datetime | None = None
    cleared: bool = False  # absent for longer than the gap between two jobs of a loop
    closed_at: datetime | None = None

    @property
    def key(self) -> str:
        return self.id

    @property
    def tags(self) -> Iterable[str]:
        return (self.holder,)

    @property
    def live(self) -> bool:
        return self.closed_at is None
