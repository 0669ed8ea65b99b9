"""What a check of one link in the chain found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

MOST_LISTED = 10


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL", "skip"]
    link: str
    text: str
    fix: str = ""


def fine(link: str, text: str) -> Finding:
    return Finding("ok", link, text)


def doubtful(link: str, text: str, fix: str) -> Finding:
    return Finding("warn", link, text, fix)


def failed(link: str, text: str, fix: str) -> Finding:
    return Finding("FAIL", link, text, fix)


def skipped(link: str, why: str) -> Finding:
    return Finding("skip", link, why)


def listed(items: Sequence[str], between: str = ", ") -> str:
    more = len(items) - MOST_LISTED
    return between.join(items[:MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
