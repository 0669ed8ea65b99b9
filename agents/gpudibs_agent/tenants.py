"""Follows each pid that the driver lists, through its death and the reuse of its number."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from gpudibs_agent.owners import NOBODY, Owner
from gpudibs_agent.process_lists import ListedProcess
from gpudibs_agent.procfs import Facts, Proc, Stat

# The kernel cuts program names to 15 characters.
_MPS_SERVER = b"nvidia-cuda-mps"
_DISPLAY_SERVERS = frozenset(b"X Xorg Xorg.bin Xwayland gnome-shell mutter kwin_x11 kwin_wayland sway weston".split())


@dataclass
class Tenant:
    """A pid on one GPU. On another GPU the same number may be a later process."""

    pid: int
    mib: int | None
    started: int | None = None  # None if /proc never showed it
    dead: bool = False
    facts: Facts | None = None  # None if they say nothing about its owner
    display_server: bool = False
    mps_server: bool = False
    owner: Owner = NOBODY


class Tenants:
    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._by_gpu: dict[str | None, dict[int, Tenant]] = {}

    def notice_deaths(self) -> bool:
        """Call it before the driver is asked, or a process that exits cleanly in between would pass for a dead pid."""
        stats: dict[int, Stat | None] = {}
        noticed = False
        for tenants in self._by_gpu.values():
            for pid, tenant in tenants.items():
                if not tenant.dead:
                    stat = stats[pid] = stats.get(pid) or self._proc.stat(pid)
                    if not self._runs(pid, stat) or (stat and tenant.started not in (None, stat.started)):
                        tenant.dead = noticed = True
        return noticed

    def update(self, uuid: str | None, listed: Iterable[ListedProcess]) -> dict[int, Tenant]:
        """Takes everything that the driver lists on one GPU, and forgets the rest."""
        known = self._by_gpu.get(uuid, {})
        tenants = self._by_gpu[uuid] = {row.pid: self._current(row, known.get(row.pid)) for row in listed}
        return tenants

    def _current(self, row: ListedProcess, known: Tenant | None) -> Tenant:
        if known is None or (known.started is None and not known.dead):
            return self._inspect(row)
        if known.dead and row.mib != known.mib:
            stat = self._proc.stat(row.pid)
            if self._runs(row.pid, stat):
                # A dead process allocates nothing, so its successor may be on this GPU too: the row could be either's.
                return Tenant(row.pid, row.mib, stat.started if stat else None)
        known.mib = row.mib
        return known

    def _inspect(self, row: ListedProcess) -> Tenant:
        before = self._proc.stat(row.pid)
        facts = self._proc.facts(row.pid)
        stat = self._proc.stat(row.pid)
        dead = not self._runs(row.pid, stat)
        # A zombie has left its cgroups, so it would pass for a process on the host.
        if dead or not stat or not before or before.started != stat.started:
            return Tenant(row.pid, row.mib, stat.started if stat else None, dead)
        mps_server = stat.program == _MPS_SERVER  # it works on behalf of other processes
        return Tenant(
            row.pid,
            row.mib,
            stat.started,
            facts=None if mps_server else facts,
            display_server=stat.program in _DISPLAY_SERVERS,
            mps_server=mps_server,
        )

    def _runs(self, pid: int, stat: Stat | None) -> bool:
        return not stat.exited if stat else self._proc.exists(pid)
