"""Tells an outage of Teams from trouble with one message, and stops the clocks on people's silence during one."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.core.clock import DAY, MINUTE
from bot.core.hearing import excuse
from bot.engine.engine import Engine
from bot.teams.answers import TeamsError
from bot.teams.timer import Timer
from storage.errors import StorageError

log = logging.getLogger(__name__)

CHECK_EVERY = 60
RECHECK_AFTER = 15
# Time is given back in advance, so that nothing runs out between two checks.
EXCUSED_AHEAD = 2 * MINUTE
# Past this it is more likely that the app was removed from the team, of which the admins should hear.
LONGEST_OUTAGE = DAY


class Outages:
    """`probe` is a call that posts nothing, and raises TeamsError unless Teams works."""

    def __init__(self, engine: Engine, probe: Callable[[], Awaitable[None]], timer: Timer) -> None:
        self._engine, self._probe, self._timer = engine, probe, timer
        self._checking = asyncio.Lock()
        self._worked_at = self._excused_until = engine.clock()
        self._is_down = False
        self._sends_work = False  # all the same, so it is only the probe that fails
        self._checks = 0
        self._recheck_at = -math.inf

    async def is_on(self) -> bool:
        checks = self._checks
        async with self._checking:
            # Callers who queued behind a check share it.
            if checks == self._checks and self._timer.now() >= self._recheck_at:
                await self._check()
        return self._is_down and self._engine.clock() - self._worked_at < LONGEST_OUTAGE

    def note_send(self, *, worked: bool) -> None:
        self._sends_work = worked and self._is_down

    async def sit_out(self) -> None:
        while await self.is_on():
            await self._timer.sleep(RECHECK_AFTER)

    async def keep_watch(self) -> None:
        while True:
            await self._timer.rest(CHECK_EVERY)
            await self.is_on()

    async def _check(self) -> None:
        try:
            await self._probe()
        except TeamsError as error:
            if not self._is_down:
                log.warning("Teams is not working (%s). Nobody's silence counts until it is.", error)
            self._is_down, self._recheck_at = True, self._timer.now() + RECHECK_AFTER
            if self._sends_work:
                self._worked_at = self._engine.clock()
            else:
                with suppress(StorageError):  # the next check makes up for it
                    await self._excuse()
        else:
            if self._is_down:
                log.info("Teams is working again")
            self._is_down, self._sends_work, self._worked_at = False, False, self._engine.clock()
        self._checks += 1

    async def _excuse(self) -> None:
        until = self._engine.clock() + EXCUSED_AHEAD
        since = max(self._worked_at, self._excused_until, self._engine.started_at)
        if since < until:
            await self._engine.write(lambda desk: excuse(desk.turn, since, until), catch_up=False)
        self._excused_until = until
