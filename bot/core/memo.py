"""Keeping what was worked out for a node, for as long as what it was worked out from stays the same."""

from collections.abc import Callable
from typing import Generic, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Memo(Generic[T]):
    """One result for each name, which its users must leave as it is.

    Nothing has to be invalidated, in a draft or elsewhere: the basis is compared at each use. That is quick, because
    records are frozen, and so those in a tuple or list are mostly the very same objects as last time.
    """

    def __init__(self) -> None:
        self._latest: dict[str, tuple[object, T]] = {}

    def get(self, name: str, basis: object, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        latest = self._latest.get(name)
        if latest is None or latest[0] != basis:
            latest = self._latest[name] = basis, work(*arguments)
        return latest[1]
