"""Posts reports and calls to the bot. `http.client` follows no redirects and uses no proxy."""

from __future__ import annotations

import json
import os
import ssl
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import count
from typing import Any
from urllib.parse import SplitResult

from gpudibs_agent.calls import CALL_PATH, Call, Reply
from gpudibs_agent.report import MAX_TEXT, REPORT_PATH, Report

_TIMEOUT_SECONDS = 5
_MAX_ANSWER_BYTES = 1024 * 1024
_NOT_THE_BOT = "that is not a gpudibs answer; check the URL and any proxy in front of the bot"


class NotDelivered(Exception):
    def __init__(self, cause: str, status: int | None = None, failure: Exception | None = None) -> None:
        super().__init__(cause)
        self.status = status  # None if there was no answer
        self.failure = failure  # why there was none


class OutcomeUnknown(Exception):
    """The call may have reached the bot."""


class Uplink:
    def __init__(self, url: SplitResult, token: str, authority: str | bytes | None = None) -> None:
        """`authority` is certificates, as PEM text or DER, to trust in place of the system's."""
        self._url = url
        self._token = token
        # Shared by all connections, since loading the certificates takes longer than a call.
        self._tls = ssl.create_default_context(cadata=authority) if url.scheme == "https" else None
        self._reports = self._new_connection()
        self._series, self._numbers = os.urandom(8).hex(), count(1)

    def send(self, report: Report) -> None:
        """Over one kept-alive connection, from one thread."""
        try:
            status, answer = self._post_report(replace(report, series=self._series, number=next(self._numbers)))
        except (OSError, HTTPException) as failure:
            self.close()
            raise self._unreachable(failure) from None
        if status != HTTPStatus.NO_CONTENT:
            raise NotDelivered(self._complaint(status, answer), status)

    def ask(self, call: Call) -> Reply:
        """From any thread. A connection of its own is never stale, so nothing has to be sent again."""
        with closing(self._new_connection()) as connection:
            try:
                connection.connect()
            except OSError as failure:
                raise self._unreachable(failure) from None
            try:
                status, answer = self._exchange(connection, CALL_PATH, call)
            except (OSError, HTTPException) as failure:
                raise OutcomeUnknown(f"the bot did not answer: {self._showable(str(failure))}") from None
        if status == HTTPStatus.OK and (reply := _reply_in(answer)):
            return reply
        # A proxy's 5xx may come after the bot has acted; the bot's own 503 says that it has not.
        if 300 <= status < 500 or (status == HTTPStatus.SERVICE_UNAVAILABLE and _error_in(answer)):
            raise NotDelivered(self._complaint(status, answer), status)
        raise OutcomeUnknown(self._complaint(status, answer))

    def post(self, path: str, message: Any, expected: HTTPStatus, timeout_s: float) -> bytes:
        """Any dataclass, from any thread, over a connection of its own."""
        with closing(self._new_connection()) as connection:
            connection.timeout = timeout_s
            try:
                status, answer = self._exchange(connection, path, message)
            except (OSError, HTTPException) as failure:
                raise self._unreachable(failure) from None
        if status != expected:
            raise NotDelivered(self._complaint(status, answer), status)
        return answer

    def check(self) -> None:
        """Changes nothing at the bot: it looks at the token first, and only then refuses the empty report."""
        with closing(self._new_connection()) as connection:
            try:
                status, answer = self._exchange(connection, REPORT_PATH, None)
            except (OSError, HTTPException) as failure:
                raise self._unreachable(failure) from None
        if status != HTTPStatus.BAD_REQUEST or "report" not in (_error_in(answer) or ""):
            raise NotDelivered(self._complaint(status, answer), status)

    def close(self) -> None:
        self._reports.close()

    def _new_connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._url.netloc, timeout=_TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(self._url.netloc, timeout=_TIMEOUT_SECONDS)

    def _post_report(self, report: Report) -> tuple[int, bytes]:
        if self._reports.sock is not None:
            try:
                return self._exchange(self._reports, REPORT_PATH, report)
            except (ConnectionError, ssl.SSLError):
                self.close()  # the other end may drop an idle connection, and that is no outage
        return self._exchange(self._reports, REPORT_PATH, report)

    def _exchange(self, connection: HTTPConnection, path: str, message: Report | Call | None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        body = json.dumps(message, default=vars, separators=(",", ":")).encode()
        connection.request("POST", self._url.path.rstrip("/") + path, body, headers)
        with connection.getresponse() as response:
            answer = response.read(_MAX_ANSWER_BYTES)
            if not response.isclosed():
                connection.close()  # the unread rest would be taken for the next answer
            return response.status, answer

    def _unreachable(self, failure: Exception) -> NotDelivered:
        return NotDelivered(f"cannot reach the bot: {self._showable(str(failure))}", failure=failure)

    def _complaint(self, status: int, answer: bytes) -> str:
        redirected = 300 <= status < 400
        cause = "redirects are not followed, so give the final URL" if redirected else _error_in(answer)
        return f"the bot answered {status}: {self._showable(cause or _NOT_THE_BOT)}"

    def _showable(self, text: str) -> str:
        """Whatever answers at the URL may echo the request, token included."""
        hidden = text.replace(self._token, "[token]")[:MAX_TEXT]
        return "".join(character if character.isprintable() else " " for character in hidden)


def _error_in(answer: bytes) -> str | None:
    try:
        return str(json.loads(answer)["error"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _reply_in(answer: bytes) -> Reply | None:
    try:
        fields = json.loads(answer)
        return Reply(fields["kind"], fields["text"], fields["data"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
