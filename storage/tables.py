"""The tables. Any change here needs a migration in `migrations/versions`; a test compares the two."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, BigInteger, Field, Index, SQLModel


class _Row(SQLModel):
    """Rows travel as dictionaries, so building pydantic's validators would only take time and memory."""

    model_config = {"defer_build": True}


class LabRow(_Row, table=True):
    __tablename__ = "labs"
    id: str = Field(primary_key=True)
    paused: bool
    last_reservation: int
    up_at: datetime | None
    last_maintenance: int
    link_key: str


class PersonRow(_Row, table=True):
    __tablename__ = "people"
    id: str = Field(primary_key=True)
    name: str
    address: str
    sign_in: str | None
    guest: bool
    member: bool


class PairingRow(_Row, table=True):
    __tablename__ = "pairings"
    account: str = Field(primary_key=True)
    person: str = Field(foreign_key="people.id")
    linked: bool


class RulingRow(_Row, table=True):
    __tablename__ = "rulings"
    account: str = Field(primary_key=True)
    person: str | None = Field(foreign_key="people.id")
    exempt: bool


class FeedRow(_Row, table=True):
    __tablename__ = "feeds"
    person: str = Field(primary_key=True, foreign_key="people.id")
    nonce: str


class NodeRow(_Row, table=True):
    __tablename__ = "nodes"
    name: str = Field(primary_key=True)
    token_hash: str
    unknown_since: datetime | None
    heard_at: datetime | None
    problem: str | None
    reported_down: bool
    gpus: Any = Field(sa_type=JSON)
    holdings: Any = Field(sa_type=JSON)
    shortage: Any = Field(sa_type=JSON)
    troubles: Any = Field(sa_type=JSON)
    drives: Any = Field(sa_type=JSON)
    cuda: str | None


class AllocationRow(_Row, table=True):
    __tablename__ = "allocations"
    node: str = Field(primary_key=True)
    login: str
    gpus: int
    start: int = Field(sa_type=BigInteger)
    held: Any = Field(sa_type=JSON)


class SlurmWatchRow(_Row, table=True):
    __tablename__ = "slurm_watches"
    id: str = Field(primary_key=True)
    person: str = Field(foreign_key="people.id")
    wish: Any = Field(sa_type=JSON)
    expires_at: datetime


class VisitRow(_Row, table=True):
    __tablename__ = "visits"
    account: str = Field(primary_key=True)
    node: str = Field(foreign_key="nodes.name")
    left_at: datetime


class ReservationRow(_Row, table=True):
    __tablename__ = "reservations"
    __table_args__ = (
        Index("ix_reservations_owner", "owner", "slot_end"),
        Index("ix_reservations_slot_node", "slot_node", "slot_end"),
    )
    number: int = Field(primary_key=True)
    owner: str = Field(foreign_key="people.id")
    request: Any = Field(sa_type=JSON)
    asked_at: datetime
    status: str = Field(index=True)
    slot_node: str | None = Field(foreign_key="nodes.name")
    slot_gpus: int | None
    slot_start: datetime | None
    slot_end: datetime | None = Field(index=True)
    slot_model: str | None
    indices: Any = Field(sa_type=JSON)
    short_notice: bool
    depends_on_jobs: bool
    start_told: bool
    card: str | None
    approved_by: str | None
    closed_by: str | None
    reason: str
    earlier_sizes: Any = Field(sa_type=JSON)
    objections: Any = Field(sa_type=JSON)
    claim: Any = Field(sa_type=JSON)
    moved_for: str | None
    moved_by_silence: bool
    declined: Any = Field(sa_type=JSON)
    room: Any = Field(sa_type=JSON)
    upkeep: Any = Field(sa_type=JSON)


class MaintenanceRow(_Row, table=True):
    __tablename__ = "maintenance"
    number: int = Field(primary_key=True)
    node: str = Field(foreign_key="nodes.name")
    gpus: Any = Field(sa_type=JSON)
    start: datetime
    end: datetime
    by: str
    reason: str
    told: Any = Field(sa_type=JSON)
    over: bool


class ClaimantRow(_Row, table=True):
    __tablename__ = "claimants"
    person: str = Field(primary_key=True, foreign_key="people.id")
    claimed_at: Any = Field(sa_type=JSON)


class WatchRow(_Row, table=True):
    __tablename__ = "watches"
    key: str = Field(primary_key=True)
    person: str = Field(foreign_key="people.id")
    node: str | None = Field(foreign_key="nodes.name")
    gpus: int
    place: int
    expires_at: datetime
    found_on: str | None
    told_at: datetime | None
    over: bool
    wanted: Any = Field(sa_type=JSON)


class RunRow(_Row, table=True):
    __tablename__ = "runs"
    id: str = Field(primary_key=True)
    person: str = Field(foreign_key="people.id")
    node: str = Field(foreign_key="nodes.name")
    reservation: str
    booked_it: bool
    gpus: int
    asked_at: datetime
    heard_at: datetime | None
    indices: Any = Field(sa_type=JSON)
    began_at: datetime | None
    lapsed: bool
    ended_at: datetime | None
    status: int | None


class DriveMarkRow(_Row, table=True):
    __tablename__ = "drive_marks"
    about: str = Field(primary_key=True)
    told_at: datetime


class EpisodeRow(_Row, table=True):
    __tablename__ = "episodes"
    id: str = Field(primary_key=True)
    rule: str
    holder: str
    node: str | None = Field(foreign_key="nodes.name")
    opened_at: datetime
    evidence: Any = Field(sa_type=JSON)
    told_at: datetime | None
    reminded_at: datetime | None
    escalated_at: datetime | None
    snoozed_until: datetime | None
    contested: bool
    on_hold: bool
    absent_since: datetime | None
    cleared: bool
    closed_at: datetime | None = Field(index=True)


class MessageRow(_Row, table=True):
    __tablename__ = "messages"
    id: str = Field(primary_key=True)
    kind: str
    to: str
    view: Any = Field(sa_type=JSON)
    created_at: datetime
    topic: str | None
    origin: Any = Field(sa_type=JSON)
    posted: Any = Field(sa_type=JSON)
    unsent: bool
    moot: bool


class MarkRow(_Row, table=True):
    __tablename__ = "marks"
    name: str = Field(primary_key=True)
    until: datetime


class AddressRow(_Row, table=True):
    __tablename__ = "addresses"
    name: str = Field(primary_key=True)
    value: str


class EntryRow(_Row, table=True):
    __tablename__ = "audit"
    number: int | None = Field(default=None, primary_key=True)
    at: datetime = Field(index=True)
    kind: str
    text: str
    by: str | None = Field(index=True)
    about: str | None = Field(index=True)
    topic: str | None = Field(index=True)
    message: str | None
