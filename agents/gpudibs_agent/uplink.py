"""Posts reports to the bot over one kept-alive connection. `http.client` follows no redirects and uses no proxy."""

from __future__ import annotations

import json
import ssl
from dataclasses import asdict
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult

from gpudibs_agent.report import MAX_TEXT, REPORT_PATH, Report

_TIMEOUT_SECONDS = 5
_MAX_ANSWER_BYTES = 8192


class NotDelivered(Exception):
    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status  # None if there was no answer


class Uplink:
    def __init__(self, url: SplitResult, token: str) -> None:
        connection_type = HTTPSConnection if url.scheme == "https" else HTTPConnection
        self._connection = connection_type(url.netloc, timeout=_TIMEOUT_SECONDS)
        self._path = url.path.rstrip("/") + REPORT_PATH
        self._token = token

    def send(self, report: Report) -> None:
        try:
            status, answer = self._post(json.dumps(asdict(report), separators=(",", ":")).encode())
        except (OSError, HTTPException) as failure:
            self.close()
            raise NotDelivered(f"cannot reach the bot: {self._loggable(str(failure))}") from None
        if status != HTTPStatus.NO_CONTENT:
            raise NotDelivered(f"the bot answered {status}: {self._loggable(_cause(status, answer))}", status)

    def close(self) -> None:
        self._connection.close()

    def _post(self, body: bytes) -> tuple[int, bytes]:
        if self._connection.sock is not None:
            try:
                return self._exchange(body)
            except (ConnectionError, ssl.SSLError):
                self.close()  # the other end may drop an idle connection, and that is no outage
        return self._exchange(body)

    def _exchange(self, body: bytes) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        self._connection.request("POST", self._path, body, headers)
        with self._connection.getresponse() as response:
            answer = response.read(_MAX_ANSWER_BYTES)
            if not response.isclosed():
                self.close()  # the unread rest would be taken for the next answer
            return response.status, answer

    def _loggable(self, text: str) -> str:
        """Whatever answers at the URL may echo the request, token included."""
        hidden = text.replace(self._token, "[token]")[:MAX_TEXT]
        return "".join(character if character.isprintable() else " " for character in hidden)


def _cause(status: int, answer: bytes) -> str:
    if 300 <= status < 400:
        return "redirects are not followed, so give the final URL"
    try:
        return str(json.loads(answer)["error"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return "that is not a gpudibs answer; check the URL and any proxy in front of the bot"
