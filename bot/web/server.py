"""Listening for HTTP, with the limits and the error format that every route shares."""

import logging
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from bot.faults import TurnedAway, refusal
from storage.errors import StorageError

log = logging.getLogger(__name__)

MAX_HEADERS = 64
IDLE_SECONDS = 150  # also for headers that never end. Longer than a proxy keeps an idle connection: Caddy, 2 minutes


def bearer_token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def bears(request: web.Request, token: str) -> bool:
    return secrets.compare_digest(*(text.encode(errors="surrogateescape") for text in (bearer_token(request), token)))


def _is_the_bots_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log each malformed request and quote its faulty line, which may hold a token or a link."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))


log.addFilter(_is_the_bots_fault)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except TurnedAway as error:
        return refusal(error.status, str(error))
    except StorageError as error:
        log.error("%s", error)
        return refusal(503, "the bot cannot save just now")


@asynccontextmanager
async def listen(routes: Iterable[web.RouteDef], host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which the system picks if `port` is 0."""
    app = web.Application(middlewares=[_errors_as_json])
    app.add_routes(routes)
    runner = web.AppRunner(
        app,
        logger=log,
        access_log=None,
        shutdown_timeout=5,
        keepalive_timeout=IDLE_SECONDS,
        max_headers=MAX_HEADERS,
        auto_decompress=False,  # or it would inflate even a stranger's body, only to throw it away
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
