"""Reads `scontrol --details show nodes`."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from gpudibs_agent.slurm.notation import Gres, gres, names, text
from gpudibs_agent.slurm.report import MAX_NAMES, MAX_NODE_GPUS, GpuSet, NodeState, SlurmNode

NODES_COMMAND = ("scontrol", "--all", "--details", "show", "nodes")

_FIELD = re.compile(
    r"\b(NodeName|CPUAlloc|CPUEfctv|CPUTot|AvailableFeatures|Gres|GresDrain|GresUsed|RealMemory|AllocMem|MemSpecLimit"
    r"|State|Partitions)=(\S*)"
)
_FREE_TEXT = re.compile(r"\n   (?=(?:Reason|Comment|Extra)=)")  # these follow all the fields above
_SIGNATURE = re.compile(r" \[[^\[\]]*@[^\[\]]*\]$")  # who gave the reason, and when
_WORKING = {"IDLE", "MIXED", "ALLOCATED"}
_FLAGS: dict[NodeState, set[str]] = {  # the first that applies
    "maintenance": {"MAINTENANCE", "MAINT"},
    "down": {"DOWN", "NOT_RESPONDING", "INVALID_REG", "REBOOT_ISSUED"},
    "draining": {"DRAIN", "FAIL", "REBOOT_REQUESTED"},
    "reserved": {"RESERVED"},
}


def parse_nodes(printed: str) -> dict[str, SlurmNode]:
    """Those that have GPUs and are in a partition."""
    nodes: dict[str, SlurmNode] = {}
    for record in re.split(r"\n(?=NodeName=)", printed):
        own, *free_text = _FREE_TEXT.split(record)
        fields = dict(_FIELD.findall(own))
        if "Partitions" not in fields or not (gpus := _gpu_sets(fields)):
            continue
        node = _node(fields, gpus, free_text)
        if node.name in nodes:  # a reason's further lines are indented, but an admin's comment can imitate a record
            node = replace(node, state="down", reason="Slurm lists it twice")
        nodes[node.name] = node
    return nodes


def _node(fields: dict[str, str], gpus: tuple[GpuSet, ...], free_text: list[str]) -> SlurmNode:
    base, *flags = fields["State"].replace("*", "+NOT_RESPONDING").split("+")
    if base not in _WORKING:
        flags.append("DOWN")
    state: NodeState = next((state for state, signs in _FLAGS.items() if signs.intersection(flags)), "usable")
    reason = next((part[len("Reason=") :] for part in free_text if part.startswith("Reason=")), "")
    memory = int(fields["RealMemory"]) - int(fields.get("MemSpecLimit", 0))
    return SlurmNode(
        name=fields["NodeName"],
        partitions=names(fields["Partitions"]),
        features=names(fields.get("AvailableFeatures", "")),
        gpus=gpus,
        state=state,
        reason=None if state == "usable" else text(_SIGNATURE.sub("", reason.partition("\n")[0])),
        planned="PLANNED" in flags,
        cpus_left=max(0, int(fields.get("CPUEfctv") or fields["CPUTot"]) - int(fields["CPUAlloc"])),
        mib_left=max(0, memory - int(fields["AllocMem"])),
    )


def _gpu_sets(fields: dict[str, str]) -> tuple[GpuSet, ...]:
    counts = _by_type(gres(fields.get("Gres", "")))
    if not counts:
        return ()
    used, drained = gres(fields["GresUsed"]), _by_type(gres(fields.get("GresDrain", "")))
    return tuple(
        _gpu_set(kind, min(count, MAX_NODE_GPUS), [each for each in used if _may_be(each, kind, counts)], drained[kind])
        for kind, count in counts.items()
    )[:MAX_NAMES]


def _by_type(listed: tuple[Gres, ...]) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    for each in listed:
        if each.name == "gpu" and each.amount:
            counts[each.type] += each.amount
    return counts


def _may_be(used: Gres, kind: str | None, counts: Counter[str | None]) -> bool:
    """Use of a type that the node does not list counts against every type, since unknown is not free."""
    return used.amount > 0 and (used.type == kind or used.type not in counts)


def _gpu_set(kind: str | None, count: int, used: list[Gres], drained: int) -> GpuSet:
    # Where Slurm does not say which GPUs the shards are on, each may be on another.
    allocated = min(
        count, sum(each.amount if each.name == "gpu" else len(each.indices) or each.amount for each in used)
    )
    indices = sorted({index for each in used for index in each.indices})
    return GpuSet(kind, count, allocated, min(drained, count - allocated), tuple(indices[:count]))
