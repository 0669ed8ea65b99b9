"""Passes calls from people on this node to the bot, in the name of whoever the kernel says is calling."""

from __future__ import annotations

import json
import logging
import pwd
import socket
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from http import HTTPStatus
from pathlib import Path

from gpudibs_agent.calls import Call, Reply
from gpudibs_agent.local import BUSY, REFUSED, SOCKET_VARIABLE, UNAVAILABLE, UNKNOWN, LineTooLong, read_line
from gpudibs_agent.uplink import NotDelivered, OutcomeUnknown

MAX_CALLS_PER_USER = 8
MAX_CALLS_A_MINUTE = 6000  # for one user: enough for 500 jobs that wait
MAX_REQUEST_BYTES = 64 * 1024
_MAX_CALLS = 256  # two descriptors each, which leaves enough of the usual 1024 for reporting
_BACKLOG = 128  # a flood fills it, and everyone else waits for that much to be cleared
_CALLER_PATIENCE_SECONDS = 2
_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid

log = logging.getLogger(__name__)


def start_relay(path: Path, ask: Callable[[Call], Reply]) -> None:
    """Serves until the process ends."""
    try:
        listener = _listen(path)
    except OSError as failure:
        log.warning(
            "`dibs` will not work on this node: cannot listen on %s: %s. Let the agent's account write to that folder "
            "(in systemd, RuntimeDirectory=gpudibs), or name another socket with --socket or %s",
            path,
            failure.strerror or failure,
            SOCKET_VARIABLE,
        )
        return
    threading.Thread(target=_Relay(ask).serve, args=[listener], name="relay", daemon=True).start()


def _listen(path: Path) -> socket.socket:
    if path.is_socket() and _is_abandoned(path):
        path.unlink()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o666)
    listener.listen(_BACKLOG)
    return listener


def _is_abandoned(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return True
    return False


class _Relay:
    def __init__(self, ask: Callable[[Call], Reply]) -> None:
        self._ask = ask
        self._callers: list[int] = []  # the uid of each call under way; only `serve` adds to it
        self._minute, self._counts = 0.0, Counter[int]()

    def serve(self, listener: socket.socket) -> None:
        while True:
            try:
                self._admit(listener.accept()[0])
            except (OSError, RuntimeError) as failure:  # out of descriptors or threads, which passes
                log.warning("cannot take a call from `dibs`: %s", failure)
                time.sleep(1)

    def _admit(self, connection: socket.socket) -> None:
        _, uid, _ = _CREDENTIALS.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
        if self._callers.count(uid) >= MAX_CALLS_PER_USER or len(self._callers) >= _MAX_CALLS:
            _answer(connection, Reply(BUSY, "too many dibs commands are under way; try again in a moment", {}))
            return
        if self._minute != (minute := _this_minute()):
            self._minute, self._counts = minute, Counter()
        if self._counts[uid] >= MAX_CALLS_A_MINUTE:
            _answer(connection, Reply(BUSY, f"you have made {MAX_CALLS_A_MINUTE} dibs calls in a minute; wait", {}))
            return
        self._counts[uid] += 1
        self._callers.append(uid)
        try:
            threading.Thread(target=self._attend, args=[connection, uid], daemon=True).start()
        except RuntimeError:
            self._callers.remove(uid)
            raise

    def _attend(self, connection: socket.socket, uid: int) -> None:
        try:
            _answer(connection, self._reply_to(connection, uid))
        finally:
            self._callers.remove(uid)

    def _reply_to(self, connection: socket.socket, uid: int) -> Reply:
        try:
            account = pwd.getpwuid(uid).pw_name
        except KeyError:  # perhaps only while the directory server is away, so it is no refusal
            return Reply(UNAVAILABLE, f"this node has no account name for uid {uid}", {})
        try:
            call = _read_call(connection, account)
        except (OSError, LineTooLong, ValueError, RecursionError) as failure:
            kind = UNAVAILABLE if isinstance(failure, OSError) else REFUSED
            return Reply(kind, f"the agent cannot read the request: {failure}", {})
        try:
            return self._ask(call)
        except NotDelivered as failure:
            return Reply(REFUSED if failure.status == HTTPStatus.BAD_REQUEST else UNAVAILABLE, str(failure), {})
        except OutcomeUnknown as failure:
            return Reply(UNKNOWN, str(failure), {})


def _this_minute() -> float:
    return time.monotonic() // 60


def _read_call(connection: socket.socket, account: str) -> Call:
    """The bot checks the values."""
    fields = json.loads(read_line(connection, time.monotonic() + _CALLER_PATIENCE_SECONDS, MAX_REQUEST_BYTES))
    try:
        call = Call(account=account, **fields)
    except TypeError:
        raise ValueError("it must have the fields of a call, without an account") from None
    if any(isinstance(value, (list, dict)) for value in fields.values()):
        raise ValueError("its values must not be nested")
    return call


def _answer(connection: socket.socket, reply: Reply) -> None:
    with connection, suppress(OSError):  # the caller may have left
        connection.settimeout(_CALLER_PATIENCE_SECONDS)
        connection.sendall(json.dumps(asdict(reply)).encode() + b"\n")
