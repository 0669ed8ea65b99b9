"""What the rules want said, and to whom. The words are in `bot.chat`."""

from dataclasses import dataclass
from typing import Literal

from bot.core.downtime import Maintenance
from bot.core.model import Episode, Watch
from bot.core.node import Drive, Node, Trouble
from bot.core.reservation import Reservation, Run

CHANNEL = "#channel"

BookingKind = Literal[
    "announced",
    "mention",
    "approval_request",
    "approval_moved",
    "decided",
    "objection",
    "objection_answered",
    "upheld",
    "deadline_conflict",
    "dispute",
    "granted",
    "claim_failed",
    "moved",
    "heads_up",
    "make_room",
    "blocked",
    "displaced",
    "starting",
    "unused",
    "released",
    "underused",
    "ending",
]


@dataclass(frozen=True)
class BookingNotice:
    kind: BookingKind
    to: tuple[str, ...]
    reservation: Reservation


@dataclass(frozen=True)
class BreachNotice:
    kind: Literal["over_limit", "last_spare", "reminder", "escalation", "contested"]
    to: tuple[str, ...]
    episode: Episode
    words: str = ""


@dataclass(frozen=True)
class NodeNotice:
    kind: Literal["make_room", "no_spare", "node_down", "node_up", "idle"]
    to: tuple[str, ...]
    node: Node


@dataclass(frozen=True)
class WatchNotice:
    kind: Literal["available"]
    to: tuple[str, ...]
    watch: Watch


@dataclass(frozen=True)
class TroubleNotice:
    kind: Literal["node_trouble", "leftover"]
    to: tuple[str, ...]
    node: Node
    troubles: tuple[Trouble, ...]


@dataclass(frozen=True)
class DriveNotice:
    kind: Literal["drive_full", "large_home"]
    to: tuple[str, ...]
    node: Node
    drive: Drive
    account: str | None = None


@dataclass(frozen=True)
class RunNotice:
    kind: Literal["finished"]
    to: tuple[str, ...]
    run: Run
    released: bool


@dataclass(frozen=True)
class LinkNotice:
    kind: Literal["linked"]
    to: tuple[str, ...]
    account: str


@dataclass(frozen=True)
class MaintenanceNotice:
    kind: Literal["maintenance_ahead"]
    to: tuple[str, ...]
    window: Maintenance


Notice = (
    BookingNotice
    | BreachNotice
    | NodeNotice
    | MaintenanceNotice
    | WatchNotice
    | TroubleNotice
    | DriveNotice
    | RunNotice
    | LinkNotice
)
