"""How the admin's commands reach a running server, which alone may write to its database.

The server listens on a loopback port of its own, and leaves the port and a secret in a file that only its
user can read. An operation is a name, with JSON going each way.
"""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.faults import refusal
from bot.web.server import bears, listen
from storage.database import StorageError

TIMEOUT = aiohttp.ClientTimeout(total=60)

OTHER_VERSION = "the server runs another version of gpudibs; restart it"

Perform = Callable[[str, bytes], Awaitable[bytes]]


class Declined(Exception):
    """The operation was not carried out, and the message says why."""


class _Contact(BaseModel):
    port: int
    secret: str


class _Refusal(BaseModel):
    error: str


def _contact_file(database: Path) -> Path:
    return database.with_name(database.name + ".control")


@asynccontextmanager
async def accept_control(database: Path, perform: Perform) -> AsyncIterator[None]:
    secret, file = secrets.token_urlsafe(32), _contact_file(database)

    async def receive(request: web.Request) -> web.Response:
        if not bears(request, secret):
            return refusal(401, "the secret is wrong")
        try:
            return web.json_response(body=await perform(request.match_info["name"], await request.read()))
        except Declined as error:
            return refusal(400, str(error))

    async with listen([web.post("/operations/{name}", receive)], "127.0.0.1", 0) as port:
        file.unlink(missing_ok=True)
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(_Contact(port=port, secret=secret).model_dump_json())
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


async def ask_server(database: Path, name: str, arguments: str) -> bytes:
    try:
        contact = _Contact.model_validate_json(_contact_file(database).read_bytes())
        async with aiohttp.request(
            "POST",
            f"http://127.0.0.1:{contact.port}/operations/{name}",
            data=arguments,
            headers={"Authorization": f"Bearer {contact.secret}"},
            timeout=TIMEOUT,
        ) as response:
            answer = await response.read()
    except (OSError, ValidationError, aiohttp.ClientError) as error:
        cause = f"{database.name}.control is not whole" if isinstance(error, ValidationError) else str(error)
        raise StorageError(f"{database} is in use, and its server cannot be reached: {cause or 'timed out'}") from None
    if response.ok:
        return answer
    if response.status == 404:
        raise Declined(OTHER_VERSION)
    if response.content_type != "application/json":
        raise Declined("the server met an error, which is in its log")
    raise Declined(_Refusal.model_validate_json(answer).error)
