"""`gpudibs serve` on PostgreSQL: wait for the lock, serve while it is held, and wait again."""

import asyncio
import errno
import gc
import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.faults import refusal
from bot.teams.pacing import Pacer
from storage.database import AnyDatabase
from storage.errors import Away, InUse
from storage.location import PostgresUrl
from storage.upgrade import open_to_serve

log = logging.getLogger(__name__)

_TRY_EVERY = 0.5
_LOOK_EVERY = 0.1

Serve = Callable[[AnyDatabase, Pacer], AbstractAsyncContextManager[None]]


async def serve_in_turn(url: PostgresUrl, serve: Serve, host: str, port: int, stop: asyncio.Event) -> None:
    """Only at the first try is a database that is away, or a port that is taken, likely to be a mistake."""
    said: type[Exception] | None = None
    has_waited = False
    while not stop.is_set():
        try:
            database = await asyncio.to_thread(open_to_serve, url)
            if stop.is_set():
                database.close()
                return
            async with serve(database, _Fenced(database)):
                has_waited, said = True, None
                while database.is_held and not stop.is_set():
                    await _pause(stop, _LOOK_EVERY)
                if not stop.is_set():
                    log.error("Lost the lock on %s, so no longer serving. All will be loaded afresh.", url)
            gc.unfreeze()  # or the state that was just dropped would never be freed
        except (InUse, Away, OSError) as error:
            # The port stays with a server on this machine that has frozen.
            passes = isinstance(error, Away) or getattr(error, "errno", None) == errno.EADDRINUSE
            if not (isinstance(error, InUse) or (has_waited and passes)):
                raise
            if said is not type(error):
                log.log(logging.INFO if isinstance(error, InUse) else logging.WARNING, "Standing by: %s", error)
            has_waited, said = True, type(error)
            await _pause(stop, _TRY_EVERY)
            while said is OSError and not (stop.is_set() or await _is_free(host, port)):
                await _pause(stop, _TRY_EVERY)


def fenced(routes: Iterable[web.RouteDef], database: AnyDatabase) -> list[web.RouteDef]:
    """A server that wakes from a freeze finds requests waiting, before it has noticed what it lost."""

    def guard(handler: Handler) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await handler(request) if database.is_held else refusal(503, "this server is standing by")

        return handle

    return [web.route(route.method, route.path, guard(route.handler), **route.kwargs) for route in routes]


class _Fenced(Pacer):
    """Every send asks the pacer first. Without the lock, the outbox is another server's to deliver."""

    def __init__(self, database: AnyDatabase) -> None:
        super().__init__()
        self._database = database

    def wait(self, conversation: str, now: float) -> float:
        return super().wait(conversation, now) if self._database.is_held else 60


async def _is_free(host: str, port: int) -> bool:
    try:
        (await asyncio.get_running_loop().create_server(asyncio.Protocol, host, port, start_serving=False)).close()
    except OSError:
        return False
    return True


async def _pause(stop: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)
