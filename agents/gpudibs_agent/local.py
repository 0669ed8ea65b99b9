"""What `dibs` and the agent say over the node's socket: one line of JSON each way.

`dibs` sends the fields of a `Call`, without `account`. It gets a `Reply`: the bot's, or one of the kinds below.
Every `dibs` command imports this, so it must stay light.
"""

from __future__ import annotations

import socket
import time

SOCKET_VARIABLE = "GPUDIBS_SOCKET"
DEFAULT_SOCKET = "/run/gpudibs/agent.sock"

REFUSED = "refused"
BUSY = "busy"  # not sent, as too many calls are under way
UNAVAILABLE = "unavailable"  # certainly not carried out
UNKNOWN = "unknown"  # it may have been carried out


class LineTooLong(Exception):
    pass


def read_line(connection: socket.socket, deadline: float, most_bytes: int) -> bytes:
    """The deadline is for the whole line, so a trickle cannot stretch it."""
    line = b""
    while not line.endswith(b"\n"):
        left = deadline - time.monotonic()
        if left <= 0:
            raise socket.timeout("timed out")
        connection.settimeout(left)
        more = connection.recv(most_bytes)
        if not more:
            raise ConnectionError("the connection was closed")
        line += more
        if len(line) > most_bytes:
            raise LineTooLong(f"it is over {most_bytes} bytes long")
    return line
