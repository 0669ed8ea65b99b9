"""Reading what Teams answers, and the kinds of failure that it comes to."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

LONGEST_RETRY_AFTER = 24 * 60 * 60


class TeamsError(Exception):
    """A call failed. The message is safe to log."""


class NotNow(TeamsError):
    """Repeating the call can do no harm, and may work."""

    def __init__(self, message: str, retry_after: float | None = None, *, throttled: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.throttled = retry_after, throttled


class MaybeSent(TeamsError):
    """The message may have been posted, or may be what Teams fails on, so it is repeated only a few times."""


class Gone(TeamsError):
    """The conversation or message no longer exists: forget its id."""


class Refused(TeamsError):
    """Repeating the call will not help."""


def json_object(text: Any) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (TypeError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def id_in(answer: dict[str, Any]) -> str | None:
    found = answer.get("id")
    return found if found and isinstance(found, str) else None


def describe(status: int, answer: dict[str, Any]) -> str:
    """The status and error codes, and none of the free text, which can quote what was sent."""
    error = answer.get("error")
    codes = [
        error.get("code") if isinstance(error, dict) else error,
        # A blocked DM is reported in another shape, with JSON inside `message`.
        answer.get("errorCode"),
        json_object(answer.get("message")).get("subCode"),
        # The sign-in service says what is wrong with the credentials in a code that opens its description.
        *re.findall(r"^AADSTS\d+", str(answer.get("error_description"))),
    ]
    return " ".join(
        [f"HTTP {status}", *(str(code) for code in codes if code and re.fullmatch(r"[\w .]{1,64}", str(code)))]
    )


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def wait_asked(headers: Mapping[str, str]) -> float | None:
    text = headers.get("Retry-After", "")
    if re.fullmatch(r"\d+(\.\d+)?", text):
        seconds = float(text)
    elif moment := _http_date(text):
        # Measured on the server's clock where possible, since ours may be wrong.
        seconds = (moment - (_http_date(headers.get("Date", "")) or datetime.now(UTC))).total_seconds()
    else:
        return None
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)
