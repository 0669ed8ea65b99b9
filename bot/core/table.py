"""Indexed collections of frozen records, with drafts that leave the original untouched."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar


class Record:
    __slots__ = ()

    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def tags(self) -> Iterable[str]:
        """The values under which `Table.tagged` finds this record."""
        return ()

    @property
    def live(self) -> bool:
        """A record that is no longer live is history: stored, but not held in memory."""
        return True


R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    """A draft reads through to its base, and lists what was done to it in `changes` (None: removed)."""

    def __init__(self, base: "Table[R] | None" = None) -> None:
        self.changes: dict[str, R | None] = {}
        self._base = base
        self._rows: dict[str, R] = {}
        self._tagged: dict[str, dict[str, R]] = {}
        self._touched: dict[str, set[str]] = {}  # in a draft: by tag, the changed keys that have or had it
        self._listed: dict[str, tuple[R, ...]] = {}  # what `tagged` has answered, until one of those rows changes

    def get(self, key: str) -> R | None:
        if self._base is None or key in self.changes:
            return self._rows.get(key)
        return self._base._rows.get(key)

    def keys(self) -> frozenset[str]:
        return frozenset(self._base._rows if self._base else ()).difference(self.changes).union(self._rows)

    def count(self) -> int:
        inherited = self._base._rows if self._base else {}
        return len(inherited) - sum(key in inherited for key in self.changes) + len(self._rows)

    def __getitem__(self, key: str) -> R:
        row = self.get(key)
        if row is None:
            raise KeyError(key)
        return row

    def before(self, key: str) -> R | None:
        """The record as it was when this draft was made."""
        return self._base.get(key) if self._base else None

    def __iter__(self) -> Iterator[R]:
        return iter(_merged(self._base._rows if self._base else {}, self.changes, self._rows))

    def tagged(self, tag: str) -> tuple[R, ...]:
        table = self if self._base is None or tag in self._touched else self._base
        if listed := table._listed.get(tag):
            return listed
        if table._base:
            listed = _merged(table._base._tagged.get(tag, {}), self._touched[tag], self._tagged.get(tag, {}))
        elif tag in table._tagged:
            listed = tuple(table._tagged[tag].values())
        else:
            return ()
        return table._listed.setdefault(tag, listed)

    def put(self, row: R) -> R:
        if row is not (old := self.get(row.key)) and row != old:
            self._set(row.key, row)
        return row

    def remove(self, key: str) -> None:
        if self.get(key) is not None:
            self._set(key, None)

    def adopt(self, draft: "Table[R]") -> None:
        for key, row in draft.changes.items():
            self._set(key, row)

    def _set(self, key: str, row: R | None) -> None:
        if self._base is not None:
            self.changes[key] = row
            for version in filter(None, (self._base.get(key), row)):
                for tag in version.tags:
                    self._touched.setdefault(tag, set()).add(key)
                    self._listed.pop(tag, None)
        if old := self._rows.pop(key, None):
            for tag in set(old.tags):
                self._listed.pop(tag, None)
                del self._tagged[tag][key]
                if not self._tagged[tag]:
                    del self._tagged[tag]
        if row is not None and row.live:
            self._rows[key] = row
            for tag in row.tags:
                self._listed.pop(tag, None)
                self._tagged.setdefault(tag, {})[key] = row


def _merged(inherited: dict[str, R], changed: Collection[str], own: dict[str, R]) -> tuple[R, ...]:
    if changed:
        inherited = inherited.copy()
        for key in changed:
            inherited.pop(key, None)
    return *inherited.values(), *own.values()


@dataclass(frozen=True)
class Tables:
    """Tables that are drafted and adopted together."""

    def named(self) -> dict[str, Table[Any]]:
        return vars(self)

    @property
    def changed(self) -> bool:
        return any(table.changes for table in self.named().values())

    @classmethod
    def empty(cls) -> Self:
        return cls(*(Table() for _ in fields(cls)))

    def draft(self) -> Self:
        return type(self)(*(Table(table) for table in self.named().values()))

    def adopt(self, draft: Self) -> None:
        for table, drafted in zip(self.named().values(), draft.named().values(), strict=True):
            table.adopt(drafted)
