"""The amounts of memory at which the answer to who holds a GPU changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable

_STRAY_CONTEXT_MIB = 1536
_UNEXPLAINED_MIB = 1024
_IDLE_MIB = 100  # above what an idle card or its MIG slices show, and below the smallest CUDA context
_OVERHEAD_MIB_PER_PROCESS = 16


def is_context_sized(mib: int) -> bool:
    return mib < _STRAY_CONTEXT_MIB


def has_unexplained_memory(used_mib: int, process_mibs: Iterable[int | None]) -> bool:
    return used_mib - sum(mib or 0 for mib in process_mibs) > _UNEXPLAINED_MIB


def may_hide_a_process(used_mib: int, process_mibs: Collection[int | None]) -> bool:
    """Whether memory fails to prove that there is nobody besides these."""
    return used_mib - sum((mib or 0) + _OVERHEAD_MIB_PER_PROCESS for mib in process_mibs) > _IDLE_MIB
