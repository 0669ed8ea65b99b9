"""The parts of /proc that anyone may read. Arguments and environment are never among them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpudibs_agent import cgroups

HOST_PID_NAMESPACE = "pid:[4026531836]"  # fixed in the kernel
_STAT_BYTES = 2048
_UNREADABLE = (OSError, ValueError, LookupError)  # gone, hidden, or cut short by its exit


class Stat(NamedTuple):
    program: bytes
    started: int  # clock ticks after boot; tells apart processes that had the same pid
    exited: bool


@dataclass(frozen=True)
class Facts:
    """Every uid is as the agent sees it."""

    uid: int
    login_uid: int | None
    own_pid_namespace: bool
    mapped_uids: tuple[range, ...]  # empty unless it has a user namespace of its own
    place: cgroups.Placement


class Proc:
    def __init__(self, root: Path) -> None:
        self._root = str(root)

    def stat(self, pid: int) -> Stat | None:
        try:
            # Read for every process in every sample, and a file object would triple the cost.
            descriptor = os.open(f"{self._root}/{pid}/stat", os.O_RDONLY)
            try:
                text = os.read(descriptor, _STAT_BYTES)
            finally:
                os.close(descriptor)
            head, _, tail = text.rpartition(b")")  # the program's name may itself hold spaces and brackets
            fields = tail.split(maxsplit=20)
            # The main thread shows as a zombie while the others work on.
            exited = fields[0] in b"ZX" and int(fields[17]) <= 1
            return Stat(head.partition(b"(")[2], int(fields[19]), exited)
        except _UNREADABLE:
            return None

    def exists(self, pid: int) -> bool:
        """True also for a process that `hidepid` hides. Signal 0 delivers nothing."""
        try:
            os.kill(pid, 0)
        except OSError as refusal:
            return not isinstance(refusal, ProcessLookupError)
        return True

    def facts(self, pid: int) -> Facts | None:
        try:
            status = self._status(pid)
            if status["Tgid"] != [str(pid)]:
                return None  # the number has passed to a thread of some other process
            return Facts(
                uid=int(status["Uid"][0]),
                login_uid=self._login_uid(pid),
                own_pid_namespace=len(status.get("NSpid", ())) > 1,
                mapped_uids=self._mapped_uids(pid),
                place=cgroups.placement(self._read(pid, "cgroup"), agent_cgroup=self._read("self", "cgroup")),
            )
        except _UNREADABLE:
            return None

    def hides_processes(self) -> bool:
        return self.stat(1) is None

    def in_pid_namespace(self) -> bool:
        return str(Path(self._root, "self/ns/pid").readlink()) != HOST_PID_NAMESPACE

    def shows_outer_pids(self) -> bool:
        """Whether /proc was mounted outside the agent's PID namespace, and so numbers processes differently."""
        return len(self._status("self").get("NSpid", ())) > 1

    def _status(self, pid: int | str) -> dict[str, list[str]]:
        lines = (line.partition(":") for line in self._read(pid, "status").split("\n"))
        return {name: values.split() for name, _, values in lines}

    def _login_uid(self, pid: int) -> int | None:
        try:
            return int(self._read(pid, "loginuid"))
        except FileNotFoundError:
            return None  # a kernel without auditing

    def _mapped_uids(self, pid: int) -> tuple[range, ...]:
        try:
            uid_map = self._read(pid, "uid_map")
        except FileNotFoundError:
            return ()  # a kernel without user namespaces
        if uid_map == self._read("self", "uid_map"):
            return ()
        rows = (map(int, line.split()) for line in uid_map.splitlines())
        return tuple(range(outer, outer + count) for _, outer, count in rows)

    def _read(self, pid: int | str, name: str) -> str:
        return Path(f"{self._root}/{pid}/{name}").read_bytes().decode(errors="replace")
