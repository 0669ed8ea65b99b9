"""Keeps the engine's list of people in step with the team's."""

import asyncio
import logging
import math
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.core.model import Person
from bot.teams.answers import NotNow, TeamsError
from bot.teams.connector import Connector
from bot.teams.settings import TeamsSettings
from bot.teams.timer import Timer
from storage.errors import StorageError

if TYPE_CHECKING:  # `gpudibs doctor` reads this module, and starts sooner without SQLAlchemy
    from bot.engine.engine import Engine

log = logging.getLogger(__name__)

SERVICE_URL = "service_url"
REFRESH_EVERY = 15 * 60
RETRY_AFTER_FAILURE = 60
# Past this without a good read, anyone on the list may have left.
TRUSTED_FOR = 24 * 60 * 60
# A stranger's messages must not be able to use up the roster's rate limit.
PAUSE_BETWEEN_READS = 10
# Teams waits 5 s for the answer to a click.
LONGEST_WAIT = 4


class RosterUnavailable(Exception):
    pass


class Roster:
    def __init__(self, engine: "Engine", connector: Connector, settings: TeamsSettings, timer: Timer) -> None:
        self._engine, self._connector, self._settings, self._timer = engine, connector, settings, timer
        self._reading = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._next_read = -math.inf
        self._retry_at = -math.inf
        self._trusted_until = timer.now() + TRUSTED_FOR
        self._up_to_date = False

    @property
    def service_url(self) -> str:
        return self._engine.recall(SERVICE_URL) or self._settings.service_url

    async def includes(self, person: str) -> bool:
        if not self._vouches_for(person):
            try:
                await asyncio.wait_for(asyncio.shield(self._read(unless_recent=True)), LONGEST_WAIT)
            except TimeoutError:
                raise RosterUnavailable from None
        if not self._vouches_for(person) and not self._up_to_date:
            raise RosterUnavailable
        return self._vouches_for(person)

    def _vouches_for(self, person: str) -> bool:
        return self._engine.state.member(person) is not None and self._timer.now() < self._trusted_until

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
            if self._timer.now() < (max(self._next_read, self._retry_at) if unless_recent else self._retry_at):
                return
            try:
                members = await self._connector.roster(self.service_url, self._settings.team_id)
                await self._engine.set_roster(Person(m.entra_id, m.name, m.id, m.sign_in, m.guest) for m in members)
            except (TeamsError, StorageError) as error:
                log.warning("Could not read the team's members (%s). Is the app installed in that team?", error)
                if isinstance(error, NotNow):
                    self._retry_at = self._timer.now() + (error.retry_after or 0)
                self._up_to_date = False
            else:
                if not self._up_to_date:
                    log.info("Teams is connected: the team has %d members", len(members))
                    if missing := self._engine.policy.admins - {member.entra_id for member in members}:
                        log.warning(
                            "These admins are not in the team, and hear nothing: %s", ", ".join(sorted(missing))
                        )
                self._up_to_date, self._trusted_until = True, self._timer.now() + TRUSTED_FOR
            self._next_read = self._timer.now() + PAUSE_BETWEEN_READS
