"""Which GPUs will do, and the one test of a GPU against that."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bot.core.hardware import GENERATIONS, Spec, is_a, spec_of, toolkits_for, version

Miss = Literal["model", "memory", "driver", "too old", "too new", "unknown model", "unknown memory", "unknown driver"]
_ANY_MINOR = 99


@dataclass(frozen=True, slots=True)
class Filter:
    """A *kind* is a key of `MODELS` or of `GENERATIONS`."""

    kinds: tuple[str, ...] = ()  # any of these
    without: tuple[str, ...] = ()  # and none of these
    gb: int | None = None  # at least
    cuda: str | None = None  # "12" is any 12.x
    group: str | None = None

    def __bool__(self) -> bool:
        return bool(self.kinds or self.without or self.gb or self.cuda or self.group)

    @property
    def typed(self) -> str:
        parts = [" or ".join(self.kinds), *(f"not {kind}" for kind in self.without)]
        others = {"{}gb": self.gb, "cuda {}": self.cuda, "group {}": self.group}
        return " ".join([*parts, *(form.format(value) for form, value in others.items() if value)]).strip().lower()


ANY = Filter()


@lru_cache(4096)
def miss(wanted: Filter, spec: Spec) -> Miss | None:
    """Why this GPU will not do, leaving the group aside. Unknown never matches, but a sure reason comes first."""
    return min(_misses(wanted, spec), key=lambda why: why.startswith("unknown"), default=None)


def _misses(wanted: Filter, spec: Spec) -> Iterator[Miss]:
    liked, disliked = ([_is(spec, kind) for kind in kinds] for kinds in (wanted.kinds, wanted.without))
    if liked and True not in liked:
        yield "unknown model" if None in liked else "model"
    if True in disliked or None in disliked:
        yield "model" if True in disliked else "unknown model"
    if wanted.gb and min(spec.sizes, default=0) < wanted.gb:
        yield "memory" if spec.sizes and max(spec.sizes) < wanted.gb else "unknown memory"
    if wanted.cuda:
        yield from _cuda_misses(wanted.cuda, spec)


def _is(spec: Spec, kind: str) -> bool | None:
    if kind in GENERATIONS:
        return spec.generation == kind if spec.capabilities else None
    if spec.model:
        return is_a(spec.model, kind)
    return False if spec.generation not in (None, spec_of(kind).generation) else None


def _cuda_misses(cuda: str, spec: Spec) -> Iterator[Miss]:
    oldest = version(cuda)
    newest = oldest if "." in cuda else (oldest[0], _ANY_MINOR)
    for first, dropped in map(toolkits_for, spec.capabilities):
        if dropped and oldest >= dropped:
            yield "too old"
        if newest < first:
            yield "too new"
    if not spec.capabilities:
        yield "unknown model"
    if spec.cuda is None:
        yield "unknown driver"
    elif spec.cuda < oldest:
        yield "driver"
