"""When each subject next needs a look."""

import heapq
from collections.abc import Mapping
from datetime import datetime

from bot.core.clock import FOREVER
from bot.core.reconcile import Subject


class Agenda:
    def __init__(self) -> None:
        self._due: dict[Subject, datetime] = {}
        self._heap: list[tuple[datetime, Subject]] = []  # may hold times that have since been replaced

    def update(self, times: Mapping[Subject, datetime]) -> None:
        for subject, when in times.items():
            if when >= FOREVER:
                self._due.pop(subject, None)
            elif when != self._due.get(subject):
                self._due[subject] = when
                heapq.heappush(self._heap, (when, subject))

    @property
    def next_due(self) -> datetime:
        while self._heap and self._due.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else FOREVER

    def take(self, now: datetime) -> list[Subject]:
        subjects = []
        while self.next_due <= now:
            subjects.append(heapq.heappop(self._heap)[1])
            del self._due[subjects[-1]]
        return subjects
