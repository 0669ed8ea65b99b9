"""What one of Slurm's GPUs is: by its node's agent if it has one, else by its GRES type and the node's features."""

import re
from dataclasses import replace
from functools import lru_cache

from bot.core.filters import Filter, miss
from bot.core.hardware import Spec, sizes_in, sizes_sold, spec_of
from bot.core.matching import in_group
from bot.core.slurm.records import SlurmNode
from bot.core.state import Turn

_SIZE_AS_A_FEATURE = re.compile(r"\b(?:gmem|gpu_?mem|vram)[_:-]?(\d{1,3})(?:gb?)?\b")
_MIG_SLICE = re.compile(r"\dg\.(\d{1,3})gb")


def suits(turn: Turn, wanted: Filter, node: SlurmNode, kind: str | None) -> bool:
    """Slurm does not say which driver a node has, so a CUDA version may be judged by the card alone."""
    if not wanted:
        return True
    if wanted.kinds and not wanted.gb and is_slice(kind):
        return False
    return in_group(turn, node.name.lower(), wanted) and _will_do(wanted, spec_on(turn, node, kind))


def is_slice(kind: str | None) -> bool:
    """Of a card that MIG divides."""
    return bool(kind and _MIG_SLICE.search(kind))


def spec_on(turn: Turn, node: SlurmNode, kind: str | None) -> Spec:
    agent, is_alone = turn.state.slurm_agents.get(node.name.lower()), len(node.installed) == 1
    if agent and is_alone and len(agent.gpus) == len(node.seats) and not (agent.is_mixed or is_slice(kind)):
        return agent.spec(None)
    # Where a node has several types, a feature could be about any of them.
    return _by_name(kind, node.features if is_alone else (), agent.cuda if agent else None)


@lru_cache(4096)
def _by_name(kind: str | None, features: tuple[str, ...], cuda: str | None) -> Spec:
    names = ",".join(filter(None, (kind, *features))).lower()
    spec = spec_of(names, cuda=cuda)
    if found := _MIG_SLICE.search(kind or ""):
        return replace(spec, sizes=(int(found[1]),))
    if stated := _SIZE_AS_A_FEATURE.findall(names):
        return replace(spec, sizes=(max(map(int, stated)),))
    if sizes_in((kind or "").lower()) and (typed := spec_of(kind).sizes):
        return replace(spec, sizes=typed)
    # A bare size is as often the host's memory, so it counts only if such a card is sold with it.
    sold = sizes_sold(spec.model, spec.generation)
    return replace(spec, sizes=tuple(sorted(sold.intersection(sizes_in(names)) or (sold if spec.model else ()))))


@lru_cache(4096)
def _will_do(wanted: Filter, spec: Spec) -> bool:
    return miss(wanted, spec if spec.cuda else replace(spec, cuda=(99, 0))) is None
