"""How every HTTP route says what is wrong with a request."""

from aiohttp import web
from pydantic import ValidationError


def refusal(status: int, cause: str) -> web.Response:
    return web.json_response({"error": cause}, status=status)


def first_fault(error: ValidationError) -> str:
    """The field and the cause, but never the value, which could be huge or a secret."""
    fault = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
