"""What one of Slurm's GPUs is: by its node's agent if it has one, else by its GRES type and the node's features."""

import re
from dataclasses import replace
from functools import lru_cache

from bot.core.filters import Filter, miss
from bot.core.hardware import Spec, spec_of
from bot.core.matching import in_group
from bot.core.slurm.records import SlurmNode
from bot.core.state import Turn

_SIZE_AS_A_FEATURE = re.compile(r"\b(?:gmem|gpu_?mem|vram)[_:-]?(\d{1,3})(?:gb?)?\b")
_MIG_SLICE = re.compile(r"\dg\.(\d{1,3})gb")


def suits(turn: Turn, wanted: Filter, node: SlurmNode, kind: str | None) -> bool:
    """Slurm does not say which driver a node has, so a CUDA version may be judged by the card alone."""
    if not wanted:
        return True
    return in_group(turn, node.name.lower(), wanted) and _will_do(wanted, spec_on(turn, node, kind))


def spec_on(turn: Turn, node: SlurmNode, kind: str | None) -> Spec:
    agent, is_alone = turn.state.slurm_agents.get(node.name.lower()), len(node.installed) == 1
    if agent and is_alone and len(agent.gpus) == len(node.seats) and not agent.is_mixed:
        return agent.spec(None)
    # Where a node has several types, a feature could be about any of them.
    return _by_name(kind, node.features if is_alone else (), agent.cuda if agent else None)


@lru_cache(4096)
def _by_name(kind: str | None, features: tuple[str, ...], cuda: str | None) -> Spec:
    names = ",".join(filter(None, (kind, *features))).lower()
    spec = spec_of(_SIZE_AS_A_FEATURE.sub(r"\1gb", names), cuda=cuda)
    return replace(spec, sizes=(int(found[1]),)) if (found := _MIG_SLICE.search(kind or "")) else spec


@lru_cache(4096)
def _will_do(wanted: Filter, spec: Spec) -> bool:
    return miss(wanted, spec if spec.cuda else replace(spec, cuda=(99, 0))) is None
