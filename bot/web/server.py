"""Listening for HTTP, with the limits and the error format that every route shares."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.faults import refusal
from storage.database import StorageError

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 1024 * 1024


def bearer_token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


async def health(request: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if (request.content_length or 0) <= MAX_BODY_BYTES:
            return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        pass  # it came in chunks, or compressed, so its size was not known ahead
    except (web.RequestPayloadError, ConnectionResetError):
        return refusal(400, "the body is cut short, or not in the encoding that it claims")
    except StorageError as error:
        log.error("%s", error)
        return refusal(503, "the bot cannot save just now")
    return refusal(413, f"the body is larger than the limit of {MAX_BODY_BYTES} bytes")


@asynccontextmanager
async def listen(routes: Iterable[web.RouteDef], host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which the system picks if `port` is 0."""
    app = web.Application(middlewares=[_errors_as_json], client_max_size=MAX_BODY_BYTES)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
