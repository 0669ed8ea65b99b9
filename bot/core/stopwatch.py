"""Counting the waking time in which someone could have acted."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.core.clock import FOREVER
from bot.core.policy import Policy


@dataclass(frozen=True, slots=True)
class Stopwatch:
    counted: timedelta = timedelta()
    since: datetime | None = None  # None: stopped

    def started(self, now: datetime) -> "Stopwatch":
        return self if self.since else replace(self, since=now)

    def stopped(self, policy: Policy, now: datetime) -> "Stopwatch":
        if self.since is None:
            return self
        return Stopwatch(self.counted + policy.quiet_hours.waking_between(self.since, now, policy.timezone))

    def reaches(self, policy: Policy, length: timedelta) -> datetime:
        return policy.after_waking(self.since, max(length - self.counted, timedelta())) if self.since else FOREVER
