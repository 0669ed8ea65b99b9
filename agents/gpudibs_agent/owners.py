"""Names the person behind a pid, from the parts of /proc that anyone may read. In doubt, it names nobody."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gpudibs_agent import cgroups
from gpudibs_agent.accounts import Accounts

# The kernel cuts program names to 15 characters.
_MPS_SERVER = "nvidia-cuda-mps"
_DISPLAY_SERVERS = frozenset(
    {"X", "Xorg", "Xorg.bin", "Xwayland", "gnome-shell", "mutter", "kwin_x11", "kwin_wayland", "sway", "weston"}
)


@dataclass(frozen=True)
class Identity:
    started: int | None = None  # clock ticks after boot; tells apart processes that had the same pid
    uid: int | None = None  # of whoever is answerable for it
    display_server: bool = False
    user: str | None = None


@dataclass(frozen=True)
class _Stat:
    program: str
    started: int
    zombie: bool


class Owners:
    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._accounts = Accounts()
        self._known: dict[int, Identity] = {}

    def identify(self, pids: Iterable[int], now: float) -> dict[int, Identity]:
        """Takes every pid that the driver lists, and forgets the rest."""
        self._known = {pid: self._named(self._current(pid), now) for pid in pids}
        return self._known

    def _named(self, identity: Identity, now: float) -> Identity:
        user = None if identity.uid is None else self._accounts.human_name(identity.uid, now)
        return identity if user == identity.user else replace(identity, user=user)

    def _current(self, pid: int) -> Identity:
        known = self._known.get(pid)
        try:
            stat = self._stat(pid)
            if known is None:
                return self._inspect(pid, stat)
            if stat.started == known.started:
                return known
        except (OSError, ValueError, LookupError):
            pass  # gone, hidden, or cut short by its exit
        # The driver goes on listing a dead pid while its children hold the memory, so whoever gets that pid next
        # is a bystander.
        return Identity(known.started if known else None)

    def _inspect(self, pid: int, stat: _Stat) -> Identity:
        # A zombie has left its cgroups, and the MPS server works on behalf of other processes.
        uid = None if stat.zombie or stat.program == _MPS_SERVER else self._answerable_uid(pid)
        if self._stat(pid).started != stat.started:
            return Identity(stat.started)
        return Identity(stat.started, uid, display_server=stat.program in _DISPLAY_SERVERS)

    def _answerable_uid(self, pid: int) -> int | None:
        place = cgroups.placement(self._read(pid, "cgroup"), agent_cgroup=self._read("self", "cgroup"))
        if place.in_container:
            return place.slice_uid  # its own uid comes from the image, and may equal anyone's on the host
        lines = (line.partition(":") for line in self._read(pid, "status").split("\n"))
        status = {name: values.split() for name, _, values in lines}
        uid = int(status["Uid"][0])
        # A PID namespace of its own betrays a container from a runtime that the cgroup did not give away.
        if len(status.get("NSpid", ())) > 1 and uid != place.slice_uid:
            return None
        return uid

    def _stat(self, pid: int) -> _Stat:
        # The program's name may itself hold spaces and brackets.
        head, _, tail = self._read(pid, "stat").rpartition(")")
        fields = tail.split()
        return _Stat(program=head.partition("(")[2], started=int(fields[19]), zombie=fields[0] == "Z")

    def _read(self, pid: int | str, name: str) -> str:
        return (self._proc / f"{pid}/{name}").read_bytes().decode(errors="replace")
