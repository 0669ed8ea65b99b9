"""Which uids are people, and what they are called."""

from __future__ import annotations

import pwd

from gpudibs_agent.report import MAX_TEXT

_FIRST_HUMAN_UID = 1000
_NOBODY_UIDS = (65534, 2**32 - 2)
_SERVICE_SHELLS = ("/nologin", "/false")
_KEEP_NAME_SECONDS = 3600
_KEEP_MISS_SECONDS = 60  # a miss may only mean that the directory server was away


class Accounts:
    def __init__(self) -> None:
        self._names: dict[int, tuple[str | None, float]] = {}

    def human_name(self, uid: int, now: float) -> str | None:
        if uid not in self._names or now >= self._names[uid][1]:
            name = _look_up(uid)
            self._names[uid] = name, now + (_KEEP_NAME_SECONDS if name else _KEEP_MISS_SECONDS)
        return self._names[uid][0]


def _look_up(uid: int) -> str | None:
    if uid < _FIRST_HUMAN_UID or uid in _NOBODY_UIDS:
        return None
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        return None
    reportable = 0 < len(entry.pw_name) <= MAX_TEXT and entry.pw_name.isprintable()
    return entry.pw_name if reportable and not entry.pw_shell.endswith(_SERVICE_SHELLS) else None
