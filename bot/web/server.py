"""Listening for HTTP, with the limits and the error format that every route shares."""

import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from bot.engine.engine import Engine
from bot.engine.nodes import node_with_token
from bot.faults import first_fault, refusal
from storage.database import StorageError

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_BODY_BYTES = 1024 * 1024


def bearer_token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def bears(request: web.Request, token: str) -> bool:
    return secrets.compare_digest(*(text.encode(errors="surrogateescape") for text in (bearer_token(request), token)))


def node_route(
    engine: Engine,
    path: str,
    name: str,
    body: TypeAdapter[T],
    receive: Callable[[str, T], Awaitable[web.Response]],
    objection: Callable[[str], str | None] = lambda node: None,
) -> web.RouteDef:
    """For agents: `receive` is given the node whose token it is, and the checked body, unless there is an
    `objection` to that node's using this route."""

    async def handle(request: web.Request) -> web.Response:
        token = bearer_token(request)
        sent = await request.read() if node_with_token(engine.state, token) else b""
        node = node_with_token(engine.state, token)  # again, as it may have been revoked while the body came
        if node is None:
            return refusal(401, "the token is not that of any node; `gpudibs node add` or `rotate` issues one")
        if cause := objection(node):
            return refusal(403, cause)
        try:
            checked = body.validate_json(sent, strict=True)
        except ValidationError as error:
            return refusal(400, f"the {name} is malformed: {first_fault(error)}")
        return await receive(node, checked)

    return web.post(path, handle)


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
