"""What a process's /proc/PID/cgroup says about whose it is."""

from __future__ import annotations

import re
from dataclasses import dataclass

_CONTAINER = re.compile(
    r"^(docker|libpod|podman|containerd|cri|crio|nerdctl|kubepods|lxc|machine|systemd-nspawn)([-._@]|$)|[0-9a-f]{64}"
)
_USER_SLICE = re.compile(r"user-(\d+)\.slice")


@dataclass(frozen=True)
class Placement:
    in_container: bool
    slice_uid: int | None  # the user whose systemd slice it is under, seen from outside any container


def placement(cgroup: str, agent_cgroup: str) -> Placement:
    """The container that the agent itself runs in, if any, is its whole world and so does not count as one."""
    agent_containers = {hierarchy: _up_to_container(path) for hierarchy, path in _paths(agent_cgroup).items()}
    paths = []
    for hierarchy, path in _paths(cgroup).items():
        shared = agent_containers.get(hierarchy, [])
        paths.append(path[len(shared) :] if path[: len(shared)] == shared else path)
    # Under cgroup v1, only some of the hierarchies show the container.
    container_paths = [path for path in paths if _up_to_container(path)]
    if container_paths:
        uids = {_slice_uid(path) for path in container_paths}
    else:
        uids = {_slice_uid(path) for path in paths} - {None}
    return Placement(in_container=bool(container_paths), slice_uid=uids.pop() if len(uids) == 1 else None)


def _paths(cgroup: str) -> dict[str, list[str]]:
    lines = (line.partition(":/") for line in cgroup.splitlines())
    return {hierarchy: path.split("/") for hierarchy, _, path in lines}


def _up_to_container(path: list[str]) -> list[str]:
    ends = [position + 1 for position, name in enumerate(path) if _CONTAINER.search(name)]
    return path[: max(ends, default=0)]


def _slice_uid(path: list[str]) -> int | None:
    for name in path:
        if _CONTAINER.search(name):
            break  # a slice below this belongs to the container's own users
        if match := _USER_SLICE.fullmatch(name):
            return int(match[1])
    return None
