"""The admin's mapping from rootful containers to accounts: a line `CONTAINER ACCOUNT` for each."""

from __future__ import annotations

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from gpudibs_agent import doubts
from gpudibs_agent.cgroups import CONTAINER_NAME
from gpudibs_agent.watched import WatchedFile

_ID = re.compile(r"[0-9a-f]{12,64}")
_SHORT_ID_CHARS = 12  # as `docker ps` prints it
_MALFORMED = "is not a container's id (12 to 64 hex digits) and then an account"


@dataclass(frozen=True)
class ContainerMap:
    accounts: dict[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()

    def account_of(self, container: str | None) -> str | None:
        return self.accounts.get(_key(container)) if container else None


_NO_MAPPING = ContainerMap()


class MappingFile:
    def __init__(self, path: Path | None) -> None:
        self._file = WatchedFile(path, _parse) if path else None

    def read(self) -> ContainerMap:
        try:
            return self._file.read() if self._file else _NO_MAPPING
        except OSError as failure:
            fix = "Check the path, and that the agent's account may read it"
            return ContainerMap(doubts=(doubts.mapping_ignored(f"cannot be read ({failure.strerror})", fix),))


def _key(container: str) -> str:
    return container[:_SHORT_ID_CHARS] if _ID.fullmatch(container) else container


def _parse(text: str, status: os.stat_result) -> ContainerMap:
    if status.st_mode & stat.S_IWOTH:
        return ContainerMap(doubts=(doubts.mapping_ignored("can be written by anyone", "Run chmod o-w on it"),))
    accounts: dict[str, str] = {}
    spoilt = set()
    first_with_fault: dict[str, str] = {}  # one doubt for each kind of fault, however many lines have it
    for line in text.split("\n"):
        words = line.partition("#")[0].split()
        if not words:
            continue
        key = _key(words[0])
        if len(words) != 2 or not (_ID.fullmatch(key) or CONTAINER_NAME.fullmatch(key)):
            first_with_fault.setdefault(_MALFORMED, " ".join([key, *words[1:]]))
            spoilt.add(key)
        elif accounts.setdefault(key, words[1]) != words[1]:
            first_with_fault.setdefault("is given to two accounts", key)
            spoilt.add(key)
    return ContainerMap(
        {key: account for key, account in accounts.items() if key not in spoilt},
        tuple(doubts.mapping_entry(entry, fault) for fault, entry in first_with_fault.items()),
    )
