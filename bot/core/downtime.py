"""The record of a node, or some of its GPUs, being out of service."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.core.table import Record


@dataclass(frozen=True, slots=True)
class Maintenance(Record):
    number: int
    node: str
    gpus: tuple[int, ...]  # none: the whole node
    start: datetime
    end: datetime  # FOREVER: until further notice
    by: str
    reason: str = ""
    told: tuple[str, ...] = ()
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
