"""What the rules want said, and to whom. The words are in `bot.chat`."""

from dataclasses import dataclass
from typing import Literal

from bot.core.model import Episode, Node, Reservation

CHANNEL = "#channel"


@dataclass(frozen=True)
class BookingNotice:
    kind: Literal["announced", "approval_request", "decided", "starting"]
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
    kind: Literal["make_room", "no_spare", "node_down", "node_up"]
    to: tuple[str, ...]
    node: Node


Notice = BookingNotice | BreachNotice | NodeNotice
