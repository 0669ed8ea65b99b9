"""To whom /etc/subuid lends each subordinate uid."""

from __future__ import annotations

import os
import re
from pathlib import Path

from gpudibs_agent.watched import WatchedFile

_LINE = re.compile(r"^([^:#\n]+):(\d+):(\d+)\s*$", re.MULTILINE | re.ASCII)


class Subuids:
    def __init__(self, path: Path) -> None:
        self._file = WatchedFile(path, _parse)

    def holders(self, uid: int) -> set[int | str]:
        """Each by name or by uid, as the file has it."""
        try:
            return {holder for holder, uids in self._file.read() if uid in uids}
        except OSError:
            return set()


def _parse(text: str, _: os.stat_result) -> list[tuple[int | str, range]]:
    return [
        (int(holder) if holder.isdecimal() else holder, range(int(start), int(start) + int(count)))
        for holder, start, count in _LINE.findall(text)
    ]
