"""What a process's /proc/PID/cgroup says about whose it is."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

_CONTAINER = re.compile(
    r"^(docker|libpod|podman|containerd|cri|crio|nerdctl|kubepods|lxc|machine|systemd-nspawn)([-._@]|$)|[0-9a-f]{64}"
)
CONTAINER_NAME = re.compile(
    r"([0-9a-f]{64})|(?<![^/])(lxc\.payload\.[^/]+|machine-[^/]+\.scope|systemd-nspawn@[^/]+\.service)"
)
_USER_SLICE = re.compile(r"/user-(\d+)\.slice/")
_SLURM_JOB = re.compile(r"/slurm(?:_[^/]+)?/uid_(\d+)/job_\d+/|[/_]slurmstepd\.scope/(?!system/)[^/]+/")
_JUPYTERHUB = re.compile(r"/jupyter-([^/]+)-singleuser\.service/")
_APPTAINER = re.compile(r"/(?:apptainer|singularity)(?:/\d+|-\d+\.scope)/")


@dataclass(frozen=True)
class Placement:
    in_container: bool
    container: str | None  # its id or its cgroup's name, where only root can have chosen that
    slice_uid: int | None  # the user whose systemd slice it is under
    in_slurm_job: bool
    slurm_uid: int | None  # only cgroup v1 shows it
    hub_user: str | None
    in_apptainer: bool


def placement(cgroup: str, agent_cgroup: str) -> Placement:
    """The container that the agent itself runs in, if any, is its whole world and so does not count as one."""
    agent_containers = {hierarchy: _up_to_container(path) for hierarchy, path in _paths(agent_cgroup).items()}
    paths = []
    for hierarchy, path in _paths(cgroup).items():
        shared = agent_containers.get(hierarchy, [])
        paths.append(path[len(shared) :] if path[: len(shared)] == shared else path)
    # Under cgroup v1, only some of the hierarchies show the container.
    container_paths = [path for path in paths if _up_to_container(path)]
    # What lies below a container is named by the container's own users.
    outside = [_joined(takewhile(lambda name: not _CONTAINER.search(name), path)) for path in container_paths or paths]
    slices = [_USER_SLICE.search(path) for path in outside]
    # Likewise, people name the units in their own slices as they please.
    system = [path for path, user_slice in zip(outside, slices) if not user_slice]
    slice_uid = None if container_paths and system else _agreed(slices)
    jobs = [_SLURM_JOB.search(path) for path in system]
    slurm_uid = _agreed(jobs)
    names = [] if any(slices) or any(jobs) else [CONTAINER_NAME.search(_joined(path)) for path in container_paths]
    return Placement(
        in_container=bool(container_paths),
        container=_agreed(names),
        slice_uid=int(slice_uid) if slice_uid else None,
        in_slurm_job=any(jobs),
        slurm_uid=int(slurm_uid) if slurm_uid else None,
        hub_user=_agreed(map(_JUPYTERHUB.search, system)),
        in_apptainer=any(map(_APPTAINER.search, outside)),
    )


def _paths(cgroup: str) -> dict[str, list[str]]:
    lines = (line.partition(":/") for line in cgroup.splitlines())
    return {hierarchy: path.split("/") for hierarchy, _, path in lines}


def _joined(path: Iterable[str]) -> str:
    return f"/{'/'.join(path)}/"


def _up_to_container(path: list[str]) -> list[str]:
    ends = [position + 1 for position, name in enumerate(path) if _CONTAINER.search(name)]
    return path[: max(ends, default=0)]


def _agreed(matches: Iterable[re.Match[str] | None]) -> str | None:
    """What the hierarchies captured, unless they contradict each other."""
    captured = {match[match.lastindex] for match in matches if match and match.lastindex}
    return captured.pop() if len(captured) == 1 else None
