"""How the admin's commands reach a running server, which alone may write to its database.

The server listens on a loopback port of its own, and leaves the port and a secret in a file that only its
user can read, or on PostgreSQL in the database. An operation is a name, with JSON going each way.
"""

import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.faults import read_json, refusal
from bot.web.server import bears, listen
from storage.errors import StorageError
from storage.location import Location

if TYPE_CHECKING:
    from storage.database import AnyDatabase

TIMEOUT = aiohttp.ClientTimeout(total=60)

OTHER_VERSION = "the server runs another version of gpudibs; restart it"

Perform = Callable[[str, bytes], Awaitable[bytes]]


class Declined(Exception):
    """The operation was not carried out, and the message says why."""


class Elsewhere(Declined):
    """The server is on another machine."""


class _Contact(BaseModel):
    port: int
    secret: str
    machine: str = ""


class _Refusal(BaseModel):
    error: str


def _contact_file(database: Path) -> Path:
    return database.with_name(database.name + ".control")


@asynccontextmanager
async def accept_control(location: Location, database: "AnyDatabase", perform: Perform) -> AsyncIterator[None]:
    secret = secrets.token_urlsafe(32)

    async def receive(request: web.Request) -> web.Response:
        if not bears(request, secret):
            return refusal(401, "the secret is wrong")
        try:
            return web.json_response(body=await perform(request.match_info["name"], await read_json(request)))
        except Declined as error:
            return refusal(400, str(error))

    async with listen([web.post("/operations/{name}", receive)], "127.0.0.1", 0) as port:
        contact = _Contact(port=port, secret=secret, machine=socket.gethostname()).model_dump_json()
        if not isinstance(location, Path):
            database.leave_contact(contact)
            yield
            return
        file = _contact_file(location)
        file.unlink(missing_ok=True)
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(contact)
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def _contact(database: Location) -> _Contact:
    if isinstance(database, Path):
        try:
            return _Contact.model_validate_json(_contact_file(database).read_bytes())
        except ValidationError:
            raise OSError(f"{database.name}.control is not whole") from None
    from storage.postgres.database import contact_of_holder

    if (left := contact_of_holder(database)) is None:
        raise OSError("it may be starting, so try again")
    contact = _Contact.model_validate_json(left)
    if contact.machine != socket.gethostname():
        raise Elsewhere(f"the server of {database} runs on {contact.machine}; run this there")
    return contact


async def ask_server(database: Location, name: str, arguments: str) -> bytes:
    try:
        contact = _contact(database)
        async with aiohttp.request(
            "POST",
            f"http://127.0.0.1:{contact.port}/operations/{name}",
            data=arguments,
            headers={"Authorization": f"Bearer {contact.secret}"},
            timeout=TIMEOUT,
        ) as response:
            answer = await response.read()
    except (OSError, aiohttp.ClientError) as error:
        cause = str(error)
        raise StorageError(f"{database} is in use, and its server cannot be reached: {cause or 'timed out'}") from None
    if response.ok:
        return answer
    if response.status == 404:
        raise Declined(OTHER_VERSION)
    if response.content_type != "application/json":
        raise Declined("the server met an error, which is in its log")
    raise Declined(_Refusal.model_validate_json(answer).error)
