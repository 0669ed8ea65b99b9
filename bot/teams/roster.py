"""Keeps the engine's list of people in step with the team's."""

import asyncio
import logging
import math
from contextlib import suppress

from bot.core.model import Person
from bot.engine.engine import Engine
from bot.teams.connector import Connector, NotNow, TeamsError
from bot.teams.settings import TeamsSettings
from bot.teams.timer import Timer
from storage.database import StorageError

log = logging.getLogger(__name__)

SERVICE_URL = "service_url"
REFRESH_EVERY = 15 * 60
RETRY_AFTER_FAILURE = 60
# A stranger's messages must not be able to use up the roster's rate limit.
PAUSE_BETWEEN_READS = 10
# Teams waits 5 s for the answer to a click.
LONGEST_WAIT = 4


class RosterUnavailable(Exception):
    pass


class Roster:
    def __init__(self, engine: Engine, connector: Connector, settings: TeamsSettings, timer: Timer) -> None:
        self._engine, self._connector, self._settings, self._timer = engine, connector, settings, timer
        self._reading = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._next_read = -math.inf
        self._up_to_date = False

    @property
    def service_url(self) -> str:
        return self._engine.recall(SERVICE_URL) or self._settings.service_url

    async def includes(self, person: str) -> bool:
        if not self._engine.state.member(person):
            try:
                await asyncio.wait_for(asyncio.shield(self._read(unless_recent=True)), LONGEST_WAIT)
            except TimeoutError:
                raise RosterUnavailable from None
        if self._engine.state.member(person):
            return True
        if not self._up_to_date:
            raise RosterUnavailable
        return False

    async def changed(self, left: set[str]) -> None:
        """Whoever left is out at once, even if the roster cannot be read just now."""
        if left:
            await self._engine.set_roster([p for p in self._engine.state.people if p.member and p.address not in left])
        self._next_read = -math.inf
        self._wanted.set()

    async def keep_fresh(self) -> None:
        while True:
            self._wanted.clear()
            await self._read(unless_recent=False)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), REFRESH_EVERY if self._up_to_date else RETRY_AFTER_FAILURE)

    async def _read(self, *, unless_recent: bool) -> None:
        async with self._reading:
            if unless_recent and self._timer.now() < self._next_read:
                return
            pause: float = PAUSE_BETWEEN_READS
            try:
                members = await self._connector.roster(self.service_url, self._settings.team_id)
                await self._engine.set_roster(Person(m.entra_id, m.name, m.id, m.sign_in, m.guest) for m in members)
            except (TeamsError, StorageError) as error:
                log.warning("Could not read the team's members (%s). Is the app installed in that team?", error)
                pause = max(pause, error.retry_after or 0) if isinstance(error, NotNow) else pause
                self._up_to_date = False
            else:
                if not self._up_to_date:
                    log.info("Teams is connected: the team has %d members", len(members))
                    if missing := self._engine.policy.admins - {member.entra_id for member in members}:
                        log.warning(
                            "These admins are not in the team, and hear nothing: %s", ", ".join(sorted(missing))
                        )
                self._up_to_date = True
            self._next_read = self._timer.now() + pause
