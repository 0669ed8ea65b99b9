"""The admin's operations. Each is written once, and runs in the server if one holds the database, else here."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.chat.text import printable
from bot.cli.settings import Settings, teams_secret
from bot.core.liveness import is_revoked
from bot.core.node import Node
from bot.engine import nodes
from bot.web.control import OTHER_VERSION, Declined, Perform, ask_server
from storage import backups
from storage.errors import Outdated
from storage.location import Location
from storage.locks import is_in_use

if TYPE_CHECKING:  # asking a running server takes half as long without them
    from bot.engine.engine import Engine
    from bot.engine.health import Health
    from storage.database import AnyDatabase

T = TypeVar("T")


@dataclass(frozen=True)
class Host:
    """The process in which an operation runs."""

    settings: Settings
    secret: str | None
    engine: "Engine"
    health: "Health | None"  # None: it is not a server


class Operation(BaseModel, Generic[T], defer_build=True):
    access: ClassVar[Literal["read", "write", "create"]]

    async def run(self, host: Host) -> T:
        raise NotImplementedError

    @classmethod
    def result(cls) -> TypeAdapter[T]:
        return TypeAdapter(get_type_hints(cls.run)["return"])


async def carry_out(operation: Operation[T], settings: Settings) -> T:
    path = settings.server.database
    if is_in_use(path):
        answer = await ask_server(path, type(operation).__name__, operation.model_dump_json())
        return operation.result().validate_json(answer)
    from bot.engine.engine import Engine
    from bot.engine.store import Store

    with ExitStack() as stack:
        engine = Engine(Store(_opened(path, operation.access, stack)), settings.policy, lambda: datetime.now(UTC))
        try:
            return await _run(operation, Host(settings, teams_secret(), engine, None))
        finally:
            await engine.close()


def _opened(location: Location, access: str, stack: ExitStack) -> "AnyDatabase":
    from storage.database import Database, open_database

    if access == "create":
        return open_database(location)
    if isinstance(location, Path):
        backups.require(location)
        return Database(stack.enter_context(backups.scratch_copy(location)) if access == "read" else location)
    from storage.postgres import database as postgres

    if access == "read":
        return postgres.Onlooker(location)
    with suppress(Outdated):
        postgres.verify(location)
    return postgres.PostgresDatabase(location)


def performer(host: Host, *operations: type[Operation[Any]]) -> Perform:
    """The server's side of `carry_out`."""
    by_name = {operation.__name__: operation for operation in operations}

    async def perform(name: str, arguments: bytes) -> bytes:
        try:
            operation = by_name[name].model_validate_json(arguments)
        except (KeyError, ValidationError):
            raise Declined(OTHER_VERSION) from None
        return operation.result().dump_json(await _run(operation, host))

    return perform


async def _run(operation: Operation[T], host: Host) -> T:
    try:
        return await operation.run(host)
    except nodes.BadNodeName as error:
        raise Declined(str(error)) from None


# None of these catches up, since they also run while the server is down, when no node could have reported.


class AddNode(Operation[str]):
    access = "create"
    name: str
    replace_token: bool

    async def run(self, host: Host) -> str:
        return await host.engine.add_node(self.name, replace_token=self.replace_token)


class RotateToken(Operation[str]):
    access = "write"
    name: str

    async def run(self, host: Host) -> str:
        return await host.engine.write(lambda desk: nodes.rotate(desk, self.name), catch_up=False)


class RevokeToken(Operation[str]):
    access = "write"
    name: str

    async def run(self, host: Host) -> str:
        return await host.engine.write(lambda desk: nodes.revoke(desk, self.name), catch_up=False)


@dataclass(frozen=True)
class Standing:
    name: str
    gpus: int
    state: Literal["reporting", "revoked", "never reported", "unreadable", "silent", "unknown"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.state} {self.detail}".strip()


class ListNodes(Operation[list[Standing]]):
    access = "read"

    async def run(self, host: Host) -> list[Standing]:
        return [_standing(host, node) for node in nodes.with_tokens(host.engine.state)]


def _standing(host: Host, node: Node) -> Standing:
    name, gpus = node.name, len(node.gpus)
    if is_revoked(node):
        return Standing(name, gpus, "revoked")
    if not (node.heard_at or node.problem):
        return Standing(name, gpus, "never reported")
    if host.health is None:
        return Standing(name, gpus, "unknown", "while the server is stopped")
    if node.unknown_since is None:
        return Standing(name, gpus, "reporting")
    since = f"since {node.unknown_since.astimezone(host.settings.policy.timezone):%Y-%m-%d %H:%M %Z}"
    if node.problem:
        return Standing(name, gpus, "unreadable", f"{since}: {printable(node.problem)}")
    return Standing(name, gpus, "silent", since)
