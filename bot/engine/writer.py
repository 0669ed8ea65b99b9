"""The single writer. State in memory changes only after the commit that stores it, messages and all."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from bot.core.clock import DAY, MINUTE
from bot.core.hearing import CLOCK_JITTER, note_uptime
from bot.core.liveness import forget_liveness
from bot.core.people import link_accounts
from bot.core.policy import Policy
from bot.core.reconcile import Subject, everything, judged_anew, reconcile
from bot.core.recording import OpenSpell, Recorder, Recording
from bot.core.slurm.tracking import set_agents_apart
from bot.core.state import Turn
from bot.core.table import Table
from bot.engine.agenda import Agenda
from bot.engine.desk import Desk
from bot.engine.mail import Message
from bot.engine.store import Store
from storage.errors import StorageError

T = TypeVar("T")
Clock = Callable[[], datetime]

UPTIME_EVERY = MINUTE
AWAY_AFTER = UPTIME_EVERY + timedelta(seconds=30)


class Writer:
    def __init__(self, store: Store, policy: Policy, clock: Clock) -> None:
        self.policy, self.clock, self.store = policy, clock, store
        self.state, self.mail = store.load()
        self.agenda = Agenda()
        self.listeners: list[Callable[[list[Message]], None]] = []  # told after each commit which messages changed
        self._lock = asyncio.Lock()
        self.keeps_real_time = False  # then a gap in its uptime is an absence, where a simulation would only skip ahead
        self.woke_at: datetime | None = None  # from its last absence
        self._swept_at = clock()
        link_accounts(Turn(policy, self.state, self._swept_at))
        self._start(self._swept_at, store.open_spells())

    def _start(self, now: datetime, left_open: Iterable[OpenSpell]) -> None:
        self.started_at = now
        at_start = Turn(self.policy, self.state, now)
        forget_liveness(at_start)
        self.recorder = Recorder(self.state, left_open)
        set_agents_apart(at_start)
        self.agenda.update(dict.fromkeys(everything(self.state), now))

    def has_been_away(self, now: datetime) -> bool:
        """It was frozen or could not save, or else the clock has jumped. Each is then treated as a restart."""
        seen_at = max(self.started_at, self.state.lab.up_at or self.started_at)
        return now < seen_at - CLOCK_JITTER or (self.keeps_real_time and now > seen_at + AWAY_AFTER)

    async def write(self, decide: Callable[[Desk], T], *, catch_up: bool = True) -> T:
        """Run `decide` on drafts, reconcile and commit. If anything raises, nothing of it remains."""
        # Shielded, because a caller that goes away between the commit and its adoption would split disk from memory.
        return await asyncio.shield(self._write(decide, catch_up))

    async def catch_up(self) -> None:
        await self.write(lambda desk: None)

    async def note_uptime(self) -> None:
        """So that the next start knows how long the bot was down. If this fails, people get more time, never less."""
        with suppress(StorageError):
            await self.write(lambda desk: note_uptime(desk.turn, self.started_at), catch_up=False)

    async def close(self) -> None:
        async with self._lock:
            self.store.close()

    async def _write(self, decide: Callable[[Desk], T], catch_up: bool) -> T:
        async with self._lock:
            self.store.require_lock()  # without it memory may be behind, and even "nothing has changed" untrue
            now = self.clock()
            if self.has_been_away(now):
                self.woke_at = now
                self._start(now, self.recorder.open_spells)
            if catch_up and (due := self.agenda.take(now)):
                try:
                    await self._settle(self._desk(now), due)
                except BaseException:
                    self.agenda.update(dict.fromkeys(due, now))
                    raise
            desk = self._desk(now)
            result = decide(desk)
            await self._settle(desk, [])
            return result

    def _desk(self, now: datetime) -> Desk:
        return Desk(Turn(self.policy, self.state.draft(), now), self.mail.draft())

    async def _settle(self, desk: Desk, due: list[Subject]) -> None:
        state, mail = desk.turn.state, desk.mail
        if not (due or state.changed or mail.changed or desk.auditor.entries):
            return
        due = [*due, *judged_anew(state)]
        # A mere answer must get out even while nothing can be saved, so what is owed waits for a real change.
        is_real = bool(due) or state.changed
        next_look = reconcile(desk.turn, due, self.started_at) if is_real else {}
        desk.write_up(next_look)
        if mail.marks.changes and desk.turn.now - self._swept_at > DAY:
            self._swept_at = desk.turn.now
            desk.drop_expired_marks()
        nodes = (key for kind, key in next_look if kind == "node")
        recording = self.recorder.record(desk.turn, self.state, nodes) if is_real else Recording(Table())
        await self.store.save(state, mail, self.mail, desk.auditor.entries, recording)
        if is_real:
            self.recorder.adopt(recording)
        self.state.adopt(state)
        self.mail.adopt(mail)
        self.agenda.update(next_look)
        changed = [message for message in mail.messages.changes.values() if message]
        for listener in self.listeners:
            listener(changed)
