"""The amounts of memory at which the bot's rules about who holds a GPU change their answer."""

from __future__ import annotations

from collections.abc import Iterable

_STRAY_CONTEXT_MIB = 1536
_UNEXPLAINED_MIB = 1024


def is_context_sized(mib: int) -> bool:
    return mib < _STRAY_CONTEXT_MIB


def has_unexplained_memory(used_mib: int, process_mibs: Iterable[int | None]) -> bool:
    return used_mib - sum(mib or 0 for mib in process_mibs) > _UNEXPLAINED_MIB
