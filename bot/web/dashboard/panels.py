"""What the page of GPUs shows for one node."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.chat.wording.voice import Voice
from bot.core.clock import FOREVER
from bot.core.downtime import Maintenance
from bot.core.node import Node
from bot.core.reservation import Reservation
from bot.engine.engine import Gauge

TileState = Literal["held", "reserved", "idle", "spare", "maintenance", "faulty", "unknown"]


@dataclass(frozen=True)
class Tile:
    index: int
    state: TileState
    title: str
    details: list[str]
    gauge: Gauge | None = None
    is_own: bool = False


@dataclass(frozen=True)
class Panel:
    node: Node
    headline: str
    available: int
    models: list[str]
    tiles: list[Tile]
    reservations: list[Reservation]
    more_reservations: int
    maintenance: list[Maintenance]
    notes: tuple[str, ...] = ()
    measured: tuple[Tile, ...] = ()  # by the agent of a Slurm node, in its own numbering


def until(voice: Voice, end: datetime) -> str:
    """Without the zone, for which a tile has no room."""
    return f"until {voice.at(end).rpartition(' ')[0] if end < FOREVER else 'further notice'}"
