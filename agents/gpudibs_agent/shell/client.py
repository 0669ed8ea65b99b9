"""One call to the bot, through this node's agent."""

from __future__ import annotations

import json
import os
import socket
import struct
import time
from contextlib import suppress

from gpudibs_agent.local import (
    BUSY,
    DEFAULT_SOCKET,
    REFUSED,
    SOCKET_VARIABLE,
    UNAVAILABLE,
    UNKNOWN,
    LineTooLong,
    read_line,
)

TYPE_CHECKING = False  # `typing` takes too long to import
if TYPE_CHECKING:
    from typing import Any

_PATIENCE_SECONDS = 12  # longer than the agent's, which can tell more about a failure
_MAX_REPLY_BYTES = 4 * 1024 * 1024


class Answer:
    """A `Reply`, without the cost of importing `dataclasses`."""

    def __init__(self, kind: str, text: str, data: dict[str, Any]) -> None:
        self.kind = kind
        self.text = text
        self.data = data

    @property
    def is_missing(self) -> bool:
        """The bot said neither yes nor no."""
        return self.kind in (BUSY, UNAVAILABLE, UNKNOWN)

    @property
    def is_yes(self) -> bool:
        return self.kind != REFUSED and not self.is_missing


def ask(action: str, *, patience_s: float = _PATIENCE_SECONDS, **fields: object) -> Answer:
    """Sends it once, whatever happens."""
    path = os.environ.get(SOCKET_VARIABLE) or DEFAULT_SOCKET
    deadline = time.monotonic() + patience_s
    with socket.socket(socket.AF_UNIX) as connection:
        # With `settimeout`, connecting would fail at once when the agent's queue is full, rather than wait its turn.
        timeval = struct.pack("ll", *divmod(int(patience_s * 1e6), 10**6))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)
        try:
            connection.connect(path)
        except OSError as failure:
            cause = failure.strerror or failure
            return Answer(UNAVAILABLE, f"cannot reach this node's gpudibs agent at {path}: {cause}", {})
        try:
            with suppress(ConnectionError):  # an agent that hangs up early has said why
                connection.sendall(json.dumps({"action": action, **fields}).encode() + b"\n")
            return Answer(**json.loads(read_line(connection, deadline, _MAX_REPLY_BYTES)))
        except (OSError, LineTooLong, ValueError, TypeError) as failure:
            return Answer(UNKNOWN, f"this node's gpudibs agent did not answer: {failure}", {})
