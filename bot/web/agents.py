"""What the agents' routes share: the node's token, its limits, and the check of what it sent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from aiohttp import web
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from bot.chat.text import as_reported
from bot.engine.engine import Engine
from bot.engine.nodes import node_with_token
from bot.faults import MAX_BODY_BYTES, TurnedAway, first_fault, read_json, refusal
from bot.web.rates import Gate
from bot.web.server import bearer_token

T = TypeVar("T")

_LARGE_BYTES = 64 * 1024  # checking a large cluster's report takes 40 ms, which commands must not wait for


@dataclass(frozen=True)
class Limits:
    """For each node."""

    per_minute: int
    at_once: int = 8
    most_bytes: int = MAX_BODY_BYTES
    one_by_one: bool = True


def node_route(
    engine: Engine,
    path: str,
    name: str,
    body: TypeAdapter[T],
    receive: Callable[[str, T], Awaitable[web.Response]],
    limits: Limits,
    objection: Callable[[str], str | None] = lambda node: None,
    *,
    is_typed: bool = False,
) -> web.RouteDef:
    """`receive` is given the node whose token it is, and the checked body, unless there is an `objection` to that
    node's using this route. Each text becomes one plain line, unless a person typed it: the grammar tidies that."""
    validator = SchemaValidator(_guarded(body.core_schema, plain_text=not is_typed))
    gate = Gate(engine.clock, f"{name}s from this node", per_minute=limits.per_minute, at_once=limits.at_once)

    def sender(request: web.Request) -> str:
        node = node_with_token(engine.state, bearer_token(request))
        if node is None:
            raise TurnedAway(401, "the token is not that of any node; `gpudibs node add` or `rotate` issues one")
        if cause := objection(node):
            raise TurnedAway(403, cause)
        return node

    async def handle(request: web.Request) -> web.Response:
        with gate.admit(sender(request)) as turn:
            sent = await read_json(request, limits.most_bytes)
            async with turn if limits.one_by_one else nullcontext():
                node = sender(request)  # again, as the token may have been revoked meanwhile
                try:
                    check = partial(validator.validate_json, sent, strict=True)
                    checked = await asyncio.to_thread(check) if len(sent) > _LARGE_BYTES else check()
                except ValidationError as error:
                    return refusal(400, f"the {name} is malformed: {first_fault(error)}")
                return await receive(node, checked)

    return web.post(path, handle)


def _guarded(schema: Any, plain_text: bool) -> Any:
    """A copy in which each list stops at its first fault. Listing a million faults would take seconds."""
    if isinstance(schema, list):
        return [_guarded(part, plain_text) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _guarded(part, plain_text) for key, part in schema.items()}
    if plain_text and copy.get("type") == "str" and "pattern" not in copy:
        return core_schema.no_info_after_validator_function(as_reported, copy)
    return copy | {"fail_fast": True} if copy.get("type") == "tuple" else copy
