"""The record of a node, or some of its GPUs, being out of service."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.core.clock import FOREVER, MINUTE
from bot.core.node import Node
from bot.core.table import Record

# A window stays live for this long after its end, while the node gets back on its feet.
SETTLES_IN = 5 * MINUTE


@dataclass(frozen=True, slots=True)
class Maintenance(Record):
    number: int
    node: str
    gpus: tuple[int, ...]  # none: the whole node
    start: datetime
    end: datetime  # FOREVER: until further notice
    by: str
    reason: str = ""
    told: tuple[str, ...] = ()  # who has heard that their jobs are on its GPUs, and for jobs of which day
    over: bool = False  # one that was called off before it began also has `end` equal to `start`

    @property
    def key(self) -> str:
        return f"M{self.number}"

    @property
    def tags(self) -> Iterable[str]:
        return (self.node,)

    @property
    def live(self) -> bool:
        return not self.over

    @property
    def is_open_ended(self) -> bool:
        return self.end >= FOREVER

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start < end and start < self.end

    def indices(self, node: Node) -> list[int]:
        return [gpu.index for gpu in node.gpus if not self.gpus or gpu.index in self.gpus]


def out_at(windows: Iterable[Maintenance], node: Node, moment: datetime) -> set[int]:
    return {index for window in windows if window.start <= moment < window.end for index in window.indices(node)}
