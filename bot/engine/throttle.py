"""The limit on one person's commands in a minute."""

from collections import defaultdict, deque
from datetime import datetime
from typing import Literal

from bot.core.clock import MINUTE


class Throttle:
    def __init__(self, per_minute: int) -> None:
        self._accepted: dict[str, deque[datetime]] = defaultdict(lambda: deque(maxlen=per_minute))
        self._warned: dict[str, datetime] = {}

    def admit(self, person: str, now: datetime) -> Literal["yes", "warn", "ignore"]:
        """One warning a minute, so that a flood of commands does not become a flood of refusals."""
        recent = self._accepted[person]
        if len(recent) != recent.maxlen or abs(now - recent[0]) >= MINUTE:
            recent.append(now)
            return "yes"
        if person in self._warned and abs(now - self._warned[person]) < MINUTE:
            return "ignore"
        self._warned[person] = now
        return "warn"
