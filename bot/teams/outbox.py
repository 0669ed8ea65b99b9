"""Delivers the engine's stored messages. Each conversation has a lane of its own, so none holds up another."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial

from bot.core.notices import CHANNEL
from bot.engine.engine import Engine
from bot.engine.mail import LATE_AFTER, Message, Place
from bot.teams.answers import Gone, MaybeSent, NotNow, TeamsError
from bot.teams.courier import Courier, TooSoon
from bot.teams.outages import Outages
from bot.teams.pacing import channel_of
from bot.teams.timer import Timer
from storage.errors import StorageError

log = logging.getLogger(__name__)

LONGEST_BACKOFF = 60
# A send that may have arrived is repeated only this often, after these waits, since each repeat may be a duplicate.
RESEND_AFTER = (5, 60, 10 * 60, 60 * 60)

Wait = Callable[[], Awaitable[None]]


class Outbox:
    def __init__(self, engine: Engine, courier: Courier, timer: Timer, outages: Outages | None = None) -> None:
        self._engine, self._courier, self._timer, self._outages = engine, courier, timer, outages
        self._lanes: dict[str, list[str]] = {}
        self._in_hand: set[str] = set()
        self._resends: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> None:
        self._engine.listeners.append(self._take)
        self._take(list(self._engine.mail.messages))

    async def __aexit__(self, *_: object) -> None:
        self._engine.listeners.remove(self._take)
        # A moment for sends under way to be recorded, or they would be repeated at the next start.
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._timer.grace)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _take(self, messages: list[Message]) -> None:
        for message in messages:
            if message.id in self._in_hand or not message.needs_attention:
                continue
            self._in_hand.add(message.id)
            conversation = (message.posted or message.origin or {}).get("conversation")
            name = channel_of(conversation) if conversation else message.to
            if name not in self._lanes:
                self._lanes[name] = []
                self._spawn(self._run_lane(name))
            self._lanes[name].append(message.id)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run_lane(self, name: str) -> None:
        lane = self._lanes[name]
        while lane:
            message_id = lane.pop(0)
            if wait := await self._see_through(message_id):
                self._spawn(self._set_aside(message_id, wait))
            else:
                del self._resends[message_id]
                self._let_go(message_id)
        del self._lanes[name]

    async def _set_aside(self, message_id: str, wait: Wait) -> None:
        await wait()
        self._let_go(message_id)

    def _let_go(self, message_id: str) -> None:
        """It is taken again if it is still there: it was set aside, or revised while it was on its way."""
        self._in_hand.discard(message_id)
        self._take([message] if (message := self._engine.mail.messages.get(message_id)) else [])

    async def _see_through(self, message_id: str) -> Wait | None:
        """Returns what the message must wait for, if the lane is to go on without it meanwhile."""
        failures = 0
        while (message := await self._up_to_date(message_id)) and message.needs_attention:
            stale = message.fleeting and abs(self._engine.clock() - message.created_at) > LATE_AFTER
            try:
                posted = None if stale or message.is_finished else await self._send(message)
            except TooSoon as wait:
                await self._timer.sleep(wait.retry_after or 0)
                continue
            except NotNow as error:
                failures += 1
                if failures == 1:
                    log.warning("A %s message has to wait: %s", message.kind, error)
                await self._timer.sleep(error.retry_after or _backoff(failures))
                continue
            except Exception as error:
                log.warning("A %s message failed: %s", message.kind, error, exc_info=not isinstance(error, TeamsError))
                return await self._after_failure(message, error)
            route = "in the channel, for their eyes only" if "only_for" in (posted or {}) else ""
            return await self._record(partial(self._engine.delivered, message, posted, route))
        return None

    async def _send(self, message: Message) -> Place | None:
        note = self._outages.note_send if self._outages else lambda worked: None
        try:
            posted = await self._courier.deliver(message)
        except TooSoon:
            raise
        except (NotNow, MaybeSent):
            note(worked=False)
            raise
        note(worked=True)
        return posted

    async def _up_to_date(self, message_id: str) -> Message | None:
        """A process that wakes from a freeze must look at the time before it says anything."""
        engine = self._engine
        with suppress(Exception):  # the alarm meets the same error, and logs it
            if engine.has_been_away(engine.clock()) or engine.agenda.next_due < engine.clock() - LATE_AFTER:
                await engine.catch_up()
        message = engine.mail.messages.get(message_id)
        if message and message.kind == "finished" and message.is_late(engine.clock()):
            with suppress(StorageError):
                await engine.write(lambda desk: desk.gather_late_jobs(message.to), catch_up=False)
        return engine.mail.messages.get(message_id)

    async def _after_failure(self, message: Message, error: Exception) -> Wait | None:
        # While nothing works, a failure says nothing about this message, and a repeat could only be a duplicate.
        if isinstance(error, TeamsError) and self._outages and await self._outages.is_on():
            return self._outages.sit_out
        # An announcement has no other route, and the lab relies on it, so even a refusal is tried again.
        if isinstance(error, MaybeSent) or (message.to == CHANNEL and message.posted is None):
            self._resends[message.id] += 1
            if self._resends[message.id] <= len(RESEND_AFTER):
                return partial(self._timer.sleep, RESEND_AFTER[self._resends[message.id] - 1])
        # A refused edit loses only that version. The card is still there for the next one.
        if message.posted is not None and not isinstance(error, Gone):
            return await self._record(partial(self._engine.delivered, message, message.posted))
        cause = str(error) if isinstance(error, TeamsError) else "a fault in the bot; see its log"
        return await self._record(partial(self._engine.undeliverable, message, cause))

    async def _record(self, write: Wait) -> Wait | None:
        """If the database is away it is the record that is tried again, never the send.

        The lane goes on meanwhile, since it may hold the answer that says that nothing can be saved.
        """
        try:
            await write()
        except StorageError as error:
            log.error("Could not record a delivery: %s", error)
            return partial(self._record_later, write)
        return None

    async def _record_later(self, write: Wait) -> None:
        while True:
            await self._timer.sleep(LONGEST_BACKOFF / 4)
            with suppress(StorageError):
                return await write()


def _backoff(failures: int) -> float:
    return min(2.0 ** min(failures - 1, 10), LONGEST_BACKOFF) * random.uniform(0.75, 1)
