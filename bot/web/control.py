"""How the admin's commands reach a running server, which alone may write to its database.

The server listens on a loopback port of its own, and leaves the port and a secret in a file that only its
user can read.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.engine.engine import Engine
from bot.engine.nodes import BadNodeName
from bot.faults import refusal
from bot.web.server import bearer_token, listen
from storage.database import StorageError


class _Contact(BaseModel):
    port: int
    secret: str


class _NewNode(BaseModel):
    name: str
    replace_token: bool


def _contact_file(database: Path) -> Path:
    return database.with_name(database.name + ".control")


@asynccontextmanager
async def accept_control(engine: Engine, database: Path) -> AsyncIterator[None]:
    secret, file = secrets.token_urlsafe(32), _contact_file(database)

    async def add_node(request: web.Request) -> web.Response:
        token = bearer_token(request)
        if not (token.isascii() and secrets.compare_digest(token, secret)):
            return refusal(401, "the secret is wrong")
        try:
            new = _NewNode.model_validate_json(await request.read())
            return web.json_response({"token": await engine.add_node(new.name, replace_token=new.replace_token)})
        except (ValidationError, BadNodeName) as error:
            return refusal(400, str(error))

    async with listen([web.post("/nodes", add_node)], "127.0.0.1", 0) as port:
        file.unlink(missing_ok=True)
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(_Contact(port=port, secret=secret).model_dump_json())
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


async def ask_server_to_add_node(database: Path, name: str, *, replace_token: bool) -> str:
    try:
        contact = _Contact.model_validate_json(_contact_file(database).read_bytes())
        async with aiohttp.request(
            "POST",
            f"http://127.0.0.1:{contact.port}/nodes",
            json=_NewNode(name=name, replace_token=replace_token).model_dump(),
            headers={"Authorization": f"Bearer {contact.secret}"},
            timeout=aiohttp.ClientTimeout(total=10),
        ) as response:
            answer: dict[str, str] = await response.json()
    except (OSError, ValidationError, aiohttp.ClientError) as error:
        raise StorageError(f"{database} is in use, and its server cannot be reached: {error}") from None
    if "token" not in answer:
        raise (BadNodeName if response.status == 400 else StorageError)(answer["error"])
    return answer["token"]
