"""`gpudibs serve`"""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler as Route

from bot.chat.grammar import parser
from bot.cli.admin import AddNode, Host, ListNodes, RevokeToken, RotateToken, performer
from bot.cli.audit import ExportAudit
from bot.cli.examination import Examine
from bot.cli.settings import METRICS_VARIABLE, SECRET_VARIABLE, Settings, teams_secret
from bot.engine.alarm import alarm
from bot.engine.engine import Engine
from bot.engine.health import Health
from bot.engine.store import Store
from bot.engine.writer import Clock
from bot.teams.endpoint import MESSAGES_PATH, not_connected
from bot.teams.pacing import Pacer
from bot.teams.service import connect_to_teams
from bot.teams.timer import Timer
from bot.web.calls import call_route
from bot.web.control import accept_control
from bot.web.dashboard.routes import dashboard_routes
from bot.web.health import health_route
from bot.web.reports import no_slurm_route, report_route
from bot.web.server import listen
from storage.database import AnyDatabase, open_database
from storage.upgrade import open_to_serve

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(
    settings: Settings,
    secret: str | None,
    clock: Clock,
    pacer: Pacer,
    timer: Timer,
    metrics_token: str = "",
    database: AnyDatabase | None = None,
) -> AsyncIterator[tuple[Engine, int]]:
    """Yields the engine and the port. It closes the database, also one that it is given."""
    server = settings.server
    async with AsyncExitStack() as stack:
        database = database or open_database(server.database)
        try:
            engine = Engine(Store(database), settings.policy, clock)
        except BaseException:
            database.close()
            raise
        stack.push_async_callback(engine.close)
        parser()  # built now, so that the first command does not wait for it
        await engine.catch_up()  # before the outbox starts, so that it sends nothing that has stopped being true
        health = Health(engine, database, delivers=server.teams is not None)
        activities: Route = not_connected
        if server.teams and secret:
            activities = await stack.enter_async_context(connect_to_teams(engine, server.teams, secret, pacer, timer))
        else:
            lack = f"{SECRET_VARIABLE} is not set" if server.teams else "the settings have no [teams] table"
            log.warning("Teams is not connected: %s. Agents can report, and all activities are refused.", lack)
        await stack.enter_async_context(alarm(engine))
        perform = performer(
            Host(settings, secret, engine, health), AddNode, RotateToken, RevokeToken, ListNodes, Examine, ExportAudit
        )
        await stack.enter_async_context(accept_control(server.database, database, perform))
        routes = [
            web.post(MESSAGES_PATH, activities),
            report_route(engine),
            call_route(engine),
            *dashboard_routes(engine),
            health_route(health),
        ]
        if settings.policy.slurm:
            from bot.web.slurm import slurm_routes

            routes += slurm_routes(engine)
        else:
            routes.append(no_slurm_route(engine))
        if metrics_token:
            from bot.web.metrics import metrics_route  # only now, as most labs can do without the memory it takes

            routes.append(metrics_route(engine, health, metrics_token))
        if not isinstance(server.database, Path):
            from bot.cli.standby import fenced

            routes = fenced(routes, database)
        port = await stack.enter_async_context(listen(routes, server.host, server.port))
        if settings.policy.slurm:
            stack.callback(engine.estimates.close)  # before the listener closes
        yield engine, port


async def run_server(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("bot").setLevel(logging.INFO)
    stop, location = stop_signal(), settings.server.database
    if isinstance(location, Path):
        async with _live(settings, open_to_serve(location), Pacer()):
            await stop.wait()
    else:
        from bot.cli.standby import serve_in_turn

        await serve_in_turn(location, partial(_live, settings), settings.server.host, settings.server.port, stop)


@asynccontextmanager
async def _live(settings: Settings, database: AnyDatabase, pacer: Pacer) -> AsyncIterator[None]:
    secret, for_metrics = teams_secret(), os.environ.get(METRICS_VARIABLE, "").strip()
    clock = partial(datetime.now, UTC)
    async with serving(settings, secret, clock, pacer, Timer(), for_metrics, database) as (engine, port):
        engine.keeps_real_time = True
        log.info("Listening on http://%s:%d, in the time zone %s", settings.server.host, port, settings.policy.timezone)
        if not [*engine.state.nodes, *engine.state.slurm_agents]:
            log.info("There are no nodes yet. Add one with: gpudibs node add NAME")
        for name in settings.policy.nodes.keys() - {node.name for node in engine.state.nodes}:
            log.warning("The settings have rules for %s, but no node of that name has been added", name)
        gc.freeze()  # or each full collection would stall a command while it walked all the imported code
        gc.set_threshold(50_000, 20, 100)  # turns make few cycles, and a large cluster's state takes 100 ms to walk
        yield


def stop_signal() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return stop
