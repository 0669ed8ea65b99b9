"""Reads `scontrol show partitions` and `scontrol show config`, neither of which holds anyone's free text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from gpudibs_agent.slurm.notation import seconds
from gpudibs_agent.slurm.report import MAX_PARTITIONS, Partition, SlurmNode

PARTITIONS_COMMAND = ("scontrol", "--all", "--oneliner", "show", "partitions")
CONFIG_COMMAND = ("scontrol", "show", "config")

_OPEN_TO_ALL = {"AllowGroups": "ALL", "AllowAccounts": "ALL", "Hidden": "NO", "RootOnly": "NO", "ReqResv": "NO"}


def jobs_are_private(config: str) -> bool:
    return "jobs" in _setting(config, "PrivateData").split(",")


def parse_partitions(printed: str, config: str, nodes: Iterable[SlurmNode]) -> tuple[Partition, ...]:
    records = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in printed.splitlines())
    partitions = {fields["PartitionName"]: fields for fields in records if "PartitionName" in fields}
    tiers = {name: int(fields["PriorityTier"]) for name, fields in partitions.items()}
    highest_beside: dict[str, int] = defaultdict(int)
    for sharing in {node.partitions for node in nodes}:
        for name in sharing:
            highest_beside[name] = max(highest_beside[name], *(tiers.get(other, 0) for other in sharing))
    preemption = _setting(config, "PreemptType")
    return tuple(
        Partition(
            name=name,
            default=fields["Default"] == "YES",
            up=fields["State"] == "UP",
            restricted=any(fields.get(key, value) != value for key, value in _OPEN_TO_ALL.items()),
            limit_s=seconds(fields["MaxTime"]),
            preemptible=_is_preemptible(preemption, fields["PreemptMode"], highest_beside[name] > tiers[name]),
        )
        for name, fields in partitions.items()
        if name in highest_beside
    )[:MAX_PARTITIONS]


def _is_preemptible(preemption: str, mode: str, outranked: bool) -> bool | None:
    """A partition shows the cluster's mode even when nothing outranks it."""
    if preemption == "preempt/qos":
        return None
    return preemption == "preempt/partition_prio" and outranked and mode not in ("OFF", "GANG")


def _setting(config: str, name: str) -> str:
    match = re.search(rf"^{name} *= (.*)", config, re.MULTILINE)
    return match[1].strip() if match else ""
