"""Whether the bot is getting its work done."""

import asyncio
import secrets
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING

from bot.core.clock import MINUTE
from bot.engine.mail import Message

if TYPE_CHECKING:  # `gpudibs doctor` reads this module, and starts sooner without SQLAlchemy
    from bot.engine.writer import Writer
    from storage.database import AnyDatabase

LATE_AFTER = 2 * MINUTE  # the alarm rings at least once a minute
HUNG_AFTER_SECONDS = 5.0
STUCK_AFTER = 15 * MINUTE


class Ailment(StrEnum):
    """Anyone may read these, so they say nothing of the lab."""

    LATE = "work that is due has not been done"
    HUNG = "a change is taking too long to save"
    UNSAVED = "changes cannot be saved"
    FAILING = "work that is due ends in an error"
    UNDELIVERED = "messages are not being delivered"


@dataclass
class _Queue:
    """One reader's waiting messages, oldest first."""

    moved_at: datetime
    ids: OrderedDict[str, None] = field(default_factory=OrderedDict)


class Health:
    def __init__(self, writer: "Writer", database: "AnyDatabase", *, delivers: bool) -> None:
        self.instance = secrets.token_hex(8)  # tells this process from any other that answers at its address
        self._writer, self._database = writer, database
        self._queues: dict[str, _Queue] = {}
        self._probe: asyncio.Task[bool] | None = None
        if delivers:
            self._follow(list(writer.mail.messages))
            writer.listeners.append(self._follow)

    @property
    def lateness(self) -> timedelta:
        return max(timedelta(), self._writer.clock() - self._writer.agenda.next_due)

    @property
    def standstill(self) -> timedelta:
        """The longest that any reader's next message has waited. A long queue that moves is only being paced."""
        now = self._writer.clock()
        return now - min((queue.moved_at for queue in self._queues.values()), default=now)

    async def ailments(self) -> list[Ailment]:
        found = [await self._of_the_loop(), Ailment.UNDELIVERED if self.standstill > STUCK_AFTER else None]
        return [ailment for ailment in found if ailment]

    async def _of_the_loop(self) -> Ailment | None:
        # A pass that fails is due again at once and one that hangs is not due at all, so only a turn shows these.
        is_late = self.lateness > LATE_AFTER
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._takes_a_turn(catch_up=not is_late))
        probe = self._probe  # shared, so that callers cannot pile up turns behind one that hangs
        await asyncio.wait([probe], timeout=HUNG_AFTER_SECONDS)
        if not probe.done():
            return Ailment.HUNG
        if self._database.last_commit_failed:
            return Ailment.UNSAVED
        if not probe.result():
            return Ailment.FAILING
        return Ailment.LATE if is_late else None

    async def _takes_a_turn(self, *, catch_up: bool) -> bool:
        try:
            await self._writer.write(lambda desk: None, catch_up=catch_up)
        except Exception:  # the alarm meets the same error, and logs it
            return False
        return True

    def _follow(self, changed: list[Message]) -> None:
        """`created_at` will not do: a card can be days old when an edit of it begins to wait."""
        now = self._writer.clock()
        for message in changed:
            if message.is_waiting and not message.fleeting:
                self._queues.setdefault(message.to, _Queue(now)).ids[message.id] = None
        for reader, queue in list(self._queues.items()):
            while queue.ids and not self._is_waiting(next(iter(queue.ids))):
                queue.ids.popitem(last=False)
                queue.moved_at = now
            if not queue.ids:
                del self._queues[reader]

    def _is_waiting(self, message_id: str) -> bool:
        message = self._writer.mail.messages.get(message_id)
        return message is not None and message.is_waiting
