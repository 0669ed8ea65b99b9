"""Who is let in. `serve` has the lab's door; only the demo has the Playground's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from aiohttp import web

from bot.core.model import Person
from bot.engine.engine import Engine
from bot.teams.auth import Credential, TokenChecker, Unauthenticated
from bot.teams.incoming import Incoming
from bot.teams.roster import SERVICE_URL, Roster
from bot.teams.settings import TeamsSettings, is_loopback

ActivityCheck = Callable[[Incoming], Awaitable[None]]


class WrongTenant(Exception):
    pass


@dataclass(frozen=True)
class Home:
    """Where the bot speaks first."""

    service_url: str
    bot_id: str
    tenant_id: str
    channel_id: str


class Door(Protocol):
    @property
    def home(self) -> Home | None: ...

    async def check(self, request: web.Request) -> ActivityCheck:
        """Judge the headers, before the body is read. The activity must then pass the check that is returned."""

    def serves(self, incoming: Incoming) -> bool:
        """Whether the bot speaks in this conversation at all."""

    async def admits(self, incoming: Incoming) -> bool:
        """Whether the sender is a member. Raises RosterUnavailable if that cannot be told."""

    async def roster_changed(self, incoming: Incoming) -> None: ...


class LabDoor:
    def __init__(self, settings: TeamsSettings, tokens: TokenChecker, engine: Engine, roster: Roster) -> None:
        self._settings, self._tokens, self._engine, self._roster = settings, tokens, engine, roster

    @property
    def home(self) -> Home:
        settings = self._settings
        channel = settings.channel_id or settings.team_id  # a team's id is also that of its General channel
        return Home(self._roster.service_url, f"28:{settings.app_id}", settings.tenant_id, channel)

    async def check(self, request: web.Request) -> ActivityCheck:
        return partial(self._check_activity, await self._tokens.check(request.headers.get("Authorization")))

    async def _check_activity(self, credential: Credential, incoming: Incoming) -> None:
        credential.covers(incoming.service_url, incoming.channel_id)
        # On other channels, such as Web Chat, the sender writes the tenant id themselves.
        if incoming.channel_id != "msteams" or incoming.tenants != {self._settings.tenant_id}:
            raise WrongTenant(f"{incoming.channel_id} in {', '.join(incoming.tenants) or 'no tenant'}")
        if incoming.team == self._settings.team_id:
            await self._engine.remember(SERVICE_URL, incoming.service_url)

    def serves(self, incoming: Incoming) -> bool:
        return incoming.is_personal or incoming.team == self._settings.team_id

    async def admits(self, incoming: Incoming) -> bool:
        return await self._roster.includes(incoming.person)

    async def roster_changed(self, incoming: Incoming) -> None:
        await self._roster.changed(left={account.id for account in incoming.members_removed or ()})


class PlaygroundDoor:
    """Takes unsigned activities from this machine, and makes every sender a member."""

    def __init__(self, join: Callable[[list[Person]], Awaitable[None]]) -> None:
        self.home: Home | None = None
        self._join = join

    async def check(self, request: web.Request) -> ActivityCheck:
        # These two keep web pages out: a page can neither send JSON unasked nor choose the Host.
        if request.content_type != "application/json" or not is_loopback(f"http://{request.host}"):
            raise Unauthenticated("the demo takes only JSON, addressed to localhost")
        return self._check_activity

    async def _check_activity(self, incoming: Incoming) -> None:
        if not is_loopback(incoming.service_url):
            raise Unauthenticated("the demo replies only to a serviceUrl on this machine")
        incoming.timestamp = None  # so that a recorded activity does not count as late
        channel = incoming.channel if incoming.team else self.home.channel_id if self.home else "team-id"
        self.home = Home(incoming.service_url, incoming.recipient.id, min(incoming.tenants, default=""), channel)

    def serves(self, incoming: Incoming) -> bool:
        return True

    async def admits(self, incoming: Incoming) -> bool:
        await self._join([Person(incoming.person, incoming.sender.name or incoming.sender.id, incoming.sender.id)])
        return True

    async def roster_changed(self, incoming: Incoming) -> None:
        """People join as they speak."""
