"""Records to rows and back, with the database on a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection

from bot.core.audit import Entry
from bot.core.downtime import Maintenance
from bot.core.model import Episode, Feed, Lab, Pairing, Person, Ruling, Visit, Watch
from bot.core.node import DriveMark, Node
from bot.core.recording import OpenSpell, Recording
from bot.core.reservation import Claimant, Reservation, Run, Slot
from bot.core.slurm.records import Allocation, SlurmWatch
from bot.core.state import State
from bot.core.table import Record, Table
from bot.engine.mail import Address, Mail, Mark, Message
from storage import history, tables
from storage.database import AnyDatabase, Batch, Model, Row
from storage.errors import Away

T = TypeVar("T")

# In an order that satisfies the foreign keys. Links follow from the rest, and link codes are never written down.
_STORED: dict[str, tuple[type[Record], Model]] = {
    "labs": (Lab, tables.LabRow),
    "people": (Person, tables.PersonRow),
    "pairings": (Pairing, tables.PairingRow),
    "rulings": (Ruling, tables.RulingRow),
    "feeds": (Feed, tables.FeedRow),
    "nodes": (Node, tables.NodeRow),
    "slurm_agents": (Node, tables.NodeRow),  # the settings say which table a node is in, and the engine sorts them
    "allocations": (Allocation, tables.AllocationRow),
    "slurm_watches": (SlurmWatch, tables.SlurmWatchRow),
    "visits": (Visit, tables.VisitRow),
    "reservations": (Reservation, tables.ReservationRow),
    "maintenance": (Maintenance, tables.MaintenanceRow),
    "claimants": (Claimant, tables.ClaimantRow),
    "watches": (Watch, tables.WatchRow),
    "runs": (Run, tables.RunRow),
    "drive_marks": (DriveMark, tables.DriveMarkRow),
    "episodes": (Episode, tables.EpisodeRow),
    "messages": (Message, tables.MessageRow),
    "marks": (Mark, tables.MarkRow),
    "addresses": (Address, tables.AddressRow),
}
_SLOT_COLUMNS = {f"slot_{field.name}": field.name for field in fields(Slot)}


class Store:
    def __init__(self, database: AnyDatabase) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "database")
        self._reader = ThreadPoolExecutor(1, "history")

    def require_lock(self) -> None:
        if not self._database.is_held:
            raise Away("the lock on the database was lost")

    def load(self) -> tuple[State, Mail]:
        state, mail = State.empty(), Mail.empty()
        named = state.named() | mail.named()
        for name, (record, model) in _STORED.items():
            for row in self._database.load(model):
                named[name].put(from_row(record, row))
        return state, mail

    def open_spells(self) -> list[OpenSpell]:
        return [OpenSpell(**row) for row in self._database.load(history.OpenSpellRow)]

    def every_reservation(self) -> list[Reservation]:
        return [from_row(Reservation, row) for row in self._database.load(tables.ReservationRow, history_too=True)]

    async def reservation(self, number: int) -> Reservation:
        """Also one that is over."""
        row = await self._run(lambda: self._database.get(tables.ReservationRow, number))
        found: Reservation = from_row(Reservation, row)
        return found

    async def read(self, query: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._reader, self._database.read, query)

    async def save(self, state: State, mail: Mail, before: Mail, entries: list[Entry], recording: Recording) -> None:
        """Commit what these drafts changed. After a StorageError nothing is saved, or else the lock is lost."""
        drafts: dict[str, Table[Any]] = state.named() | mail.named()
        batches = []
        for name, (_, model) in _STORED.items():
            changes = drafts[name].changes
            if name == "messages":
                changes = {key: new for key, new in changes.items() if not (new or before.messages[key]).fleeting}
            if changes:
                rows = [to_row(record, model) for record in changes.values() if record]
                batches.append((model, rows, [key for key, record in changes.items() if record is None]))
        if entries:
            batches.append((tables.EntryRow, [to_row(entry, tables.EntryRow) for entry in entries], []))
        if changed := recording.open_spells.changes:
            rows = [to_row(spell, history.OpenSpellRow) for spell in changed.values() if spell]
            batches.append((history.OpenSpellRow, rows, [node for node, spell in changed.items() if spell is None]))
        if recording.stints or recording.spells:
            batches.append((history.StintRow, [stint._asdict() for stint in recording.stints], []))
            batches.append((history.SpellRow, [spell._asdict() for spell in recording.spells], []))
        if batches:
            await self.commit(batches)

    async def commit(self, batches: list[Batch]) -> None:
        await self._run(lambda: self._database.commit(batches))

    async def _run(self, work: Callable[[], T]) -> T:
        if not self._database.durable:
            return work()  # with no wait for the disk, the thread would cost more than it saves
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.shutdown()
        self._database.close()


def to_row(record: Record | Entry, model: Model) -> Row:
    row = {name: getattr(record, name) for name in _own_columns(model)}
    if isinstance(record, Reservation):
        row |= {column: getattr(record.slot, name, None) for column, name in _SLOT_COLUMNS.items()}
    return row


@cache
def _own_columns(model: Model) -> list[str]:
    return [name for name in model.model_fields if name not in _SLOT_COLUMNS]


def from_row(record: type, row: Row) -> Any:
    if row.get("slot_node"):
        row["slot"] = {name: row[column] for column, name in _SLOT_COLUMNS.items()}
    return _reader_of(record)(row)


@cache
def _reader_of(record: type) -> Callable[[Row], Any]:
    """Built only for tables that have rows, and without the schema and serializer that an adapter would keep."""
    return TypeAdapter(record).validator.validate_python
