"""Which accounts are people, and what they are called. A directory can be slow or away, so threads do the asking."""

from __future__ import annotations

import math
import pwd
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from gpudibs_agent.report import MAX_TEXT

_FIRST_HUMAN_UID = 1000
_NOBODY_UIDS = (65534, 2**32 - 2)
_SERVICE_SHELLS = ("/nologin", "/false")
_KEEP_NAME_SECONDS = 3600
_KEEP_MISS_SECONDS = 60  # a miss may only mean that the directory server was away
_WAIT_SECONDS_PER_SAMPLE = 0.5


@dataclass(frozen=True)
class Account:
    uid: int
    name: str
    human: bool


@dataclass
class _Entry:
    account: Account | None = None  # outlives a miss, since an outage looks just like a deleted account
    missed: bool = False
    asked_at: float = -math.inf
    asking: bool = False


class Accounts:
    """Takes uids or names. Only the first question about one waits for the answer, and only briefly."""

    def __init__(self) -> None:
        self._entries: dict[int | str, _Entry] = {}
        self._waiting_in_sample = -math.inf
        self._wait_ends = 0.0

    def person(self, key: int | str | None, now: float) -> Account | None:
        if key is None or (isinstance(key, int) and not may_be_human(key)):
            return None
        account = self._entry(key, now).account
        return account if account and account.human else None

    def is_missing(self, key: int | str, now: float) -> bool:
        """Whether no such account has been found, although the directory has had its time."""
        entry = self._entry(key, now)
        return entry.account is None and (entry.missed or now - entry.asked_at >= _KEEP_MISS_SECONDS)

    def is_unusable(self, key: int | str, now: float) -> bool:
        account = self._entry(key, now).account
        return not account.human if account else self.is_missing(key, now)

    def _entry(self, key: int | str, now: float) -> _Entry:
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = _Entry()
            self._ask(key, entry, now).join(self._wait_left(now))
        elif not entry.asking and now - entry.asked_at >= (_KEEP_MISS_SECONDS if entry.missed else _KEEP_NAME_SECONDS):
            self._ask(key, entry, now)
        return entry

    def _ask(self, key: int | str, entry: _Entry, now: float) -> threading.Thread:
        def look_up() -> None:
            found = _look_up(key)
            if found:  # /etc/subuid or the mapping may bring up its name during an outage
                self._entries.setdefault(found.name, _Entry(found, asked_at=now))
            entry.account, entry.missed, entry.asking = found or entry.account, found is None, False

        entry.asked_at, entry.asking = now, True
        thread = threading.Thread(target=look_up, name="look-up", daemon=True)
        thread.start()
        return thread

    def _wait_left(self, now: float) -> float:
        if now != self._waiting_in_sample:
            self._waiting_in_sample, self._wait_ends = now, time.monotonic() + _WAIT_SECONDS_PER_SAMPLE
        return self._wait_ends - time.monotonic()


def may_be_human(uid: int) -> bool:
    return uid >= _FIRST_HUMAN_UID and uid not in _NOBODY_UIDS


def _look_up(key: int | str) -> Account | None:
    with suppress(KeyError, OSError, ValueError):
        entry = pwd.getpwuid(key) if isinstance(key, int) else pwd.getpwnam(key)
        reportable = 0 < len(entry.pw_name) <= MAX_TEXT and entry.pw_name.isprintable()
        human = reportable and may_be_human(entry.pw_uid) and not entry.pw_shell.endswith(_SERVICE_SHELLS)
        return Account(entry.pw_uid, entry.pw_name, human)
    return None
