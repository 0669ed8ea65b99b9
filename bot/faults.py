"""How every HTTP route takes a request within limits, and says what is wrong with one."""

import asyncio
import re

from aiohttp import web
from pydantic import ValidationError

MAX_BODY_BYTES = 1024 * 1024
# Parsing takes memory for each, however short. The largest report has 150,000 and 17,000.
MAX_VALUES, MAX_CONTAINERS = 250_000, 50_000
BODY_WITHIN_SECONDS = 10

_LONE_SURROGATE = re.compile(
    rb"(?i)\\ud(?:[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab][0-9a-f]{2}\\ud)[c-f][0-9a-f]{2})"
)


class TurnedAway(Exception):
    """Raised anywhere in a route, it becomes the answer."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def refusal(status: int, cause: str) -> web.Response:
    return web.json_response({"error": cause}, status=status)


def first_fault(error: ValidationError) -> str:
    """The field and the cause, but never the value, which could be huge or a secret."""
    fault = error.errors(include_url=False, include_input=False)[0]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))


async def read_json(request: web.Request, most_bytes: int = MAX_BODY_BYTES) -> bytes:
    """The body, not yet parsed. Check the credential first, so that strangers cannot make the server hold one."""
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise TurnedAway(415, "the body must not be compressed")
    body, declared = bytearray(), request.content_length or 0
    try:
        async with asyncio.timeout(None if request.content.is_eof() else BODY_WITHIN_SECONDS):
            while max(declared, len(body)) <= most_bytes and not request.content.at_eof():
                body += await request.content.readany()
    except TimeoutError:
        raise TurnedAway(408, f"the body did not arrive within {BODY_WITHIN_SECONDS} seconds") from None
    except (web.RequestPayloadError, ConnectionError):
        raise TurnedAway(400, "the body is cut short") from None
    if max(declared, len(body)) > most_bytes:
        raise TurnedAway(413, f"the body is larger than the limit of {most_bytes} bytes")
    if body.count(b",") > MAX_VALUES or body.count(b"[") + body.count(b"{") > MAX_CONTAINERS:
        raise TurnedAway(413, f"the body has over {MAX_VALUES} values, or over {MAX_CONTAINERS} lists and objects")
    return without_lone_surrogates(bytes(body))


def without_lone_surrogates(json: bytes) -> bytes:
    """Half an emoji, or a path that is not UTF-8, must not make pydantic refuse all that came with it."""
    if not _LONE_SURROGATE.search(json):
        return json
    # With its escaped backslashes spelt the long way, each one that is left starts an escape.
    return _LONE_SURROGATE.sub(rb"\\ufffd", json.replace(rb"\\", rb"\u005c"))
