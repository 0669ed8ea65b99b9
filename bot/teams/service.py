"""Wires the Teams parts together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import aiohttp
from aiohttp.typedefs import Handler as Route

from bot.core.model import Person
from bot.engine.engine import Engine
from bot.teams.auth import TokenChecker
from bot.teams.connector import BotToken, Connector
from bot.teams.courier import Courier
from bot.teams.doors import LabDoor, PlaygroundDoor
from bot.teams.endpoint import messages_route
from bot.teams.outages import Outages
from bot.teams.outbox import Outbox
from bot.teams.pacing import Pacer
from bot.teams.roster import Roster
from bot.teams.settings import TeamsSettings
from bot.teams.timer import Timer


@asynccontextmanager
async def connect_to_teams(
    engine: Engine, settings: TeamsSettings, secret: str, pacer: Pacer, timer: Timer
) -> AsyncIterator[Route]:
    """Yields the handler for activities, and delivers the outbox meanwhile."""
    # With a cap on connections, enough hung conversations would hold up the rest.
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
    ) as session:
        connector = Connector(session, BotToken(session, settings, secret, timer.now))
        roster = Roster(engine, connector, settings, timer)
        door = LabDoor(settings, TokenChecker(session, settings, timer.now), engine, roster)
        outages = Outages(engine, lambda: connector.probe(roster.service_url, settings.team_id), timer)
        chores = [asyncio.create_task(roster.keep_fresh()), asyncio.create_task(outages.keep_watch())]
        try:
            async with Outbox(engine, Courier(engine, connector, door, pacer, timer), timer, outages):
                yield messages_route(engine, door)
        finally:
            for chore in chores:
                chore.cancel()


@asynccontextmanager
async def connect_to_playground(
    engine: Engine, join: Callable[[list[Person]], Awaitable[None]]
) -> AsyncIterator[Route]:
    door, timer = PlaygroundDoor(join), Timer()
    async with (
        aiohttp.ClientSession() as session,
        Outbox(engine, Courier(engine, Connector(session, None), door, Pacer(), timer), timer),
    ):
        yield messages_route(engine, door)
