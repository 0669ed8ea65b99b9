"""The records of a node: its GPUs, who holds them, and what is amiss there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core.hardware import Spec, spec_of
from bot.core.memo import Memo
from bot.core.table import Record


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
