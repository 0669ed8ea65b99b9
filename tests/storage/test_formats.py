"""Databases as each release stored them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.cli.sandbox import OLVI_ZONE
from bot.core.audit import Search
from bot.core.policy import Policy
from bot.engine.engine import Engine
from bot.engine.store import Store
from storage.database import open_database
from tests.support.lab import moment


@pytest.fixture
def old_store(tmp_path, new_database):
    def open_old(revision):
        with closing(sqlite3.connect(file := tmp_path / "old.db")) as connection:
            connection.executescript(Path(__file__).with_name("formats").joinpath(f"{revision}.sql").read_text("utf-8"))
        if url := new_database():
            from storage.postgres.copying import copy_database

            before = file.read_bytes()
            copy_database(file, url)
            assert file.read_bytes() == before
        return closing(Store(open_database(url or file)))

    return open_old


@pytest.fixture
def opened(old_store):
    def load(revision):
        with old_store(revision) as store:
            return *store.load(), store.every_reservation()

    return load


def test_revision_0001_opens_whole(opened):
    state, mail, reservations = opened("0001")

    assert [(r.key, r.owner, r.status, r.gpus, r.request.note) for r in reservations] == [
        ("R1", "bob", "ended", 1, ""),
        ("R2", "carol", "scheduled", 2, "ICML"),
        ("R3", "dave", "pending", 6, ""),
    ]
    assert (reservations[1].slot.start, reservations[2].request.start) == (moment("18:00"), moment("tue 09:00"))
    assert (state.lab.last_reservation, len(list(state.people)), state.visits["bob"].node) == (3, 6, "olvi-2")
    assert [len(node.holdings) for node in state.nodes_in_order()] == [8, 5]
    assert state.nodes["olvi-1"].shortage.account == "alice"
    assert {(e.holder, e.told_at) for e in state.episodes} == {
        (who, moment("09:02")) for who in ("alice", "unix:visitor")
    }
    assert sorted(m.kind for m in mail.messages) == ["announced", "announced", "approval_request", "over_limit"]
    assert (mail.marks["unreachable unix:visitor"].until, mail.addresses["dm alice"].value) == (
        moment("tue 09:02"),
        "a:1",
    )


def test_revision_0002_opens_whole(opened):
    state, mail, (moved, claiming, active, booked_over) = opened("0002")

    (objection,), (move,) = moved.objections, claiming.claim.moves
    assert (objection.by, objection.reason, objection.silence.since) == ("carol", "demo", moment("09:00"))
    assert (moved.declined, claiming.request.deadline, claiming.claim.disputed) == (("bob",), moment("tue 14:00"), True)
    assert (move.key, move.new.start, move.answer, move.words) == ("R1", moment("tue 12:00"), "declined", "no")
    assert (active.earlier_sizes[0].gpus, active.upkeep.warning, active.upkeep.snoozed_until) == (
        2,
        "given",
        moment("13:40"),
    )
    assert (booked_over.room.warned, state.nodes["olvi-2"].holdings[0].idle_since) == (("erin",), moment("09:00"))
    assert (state.claimants["bob"].claimed_at, state.lab.up_at) == ((moment("09:00"),), moment("09:40"))
    assert [(watch.person, watch.gpus, watch.node) for watch in state.watches] == [("carol", 4, "olvi-2")]
    assert {"objection", "deadline_conflict", "dispute", "heads_up", "unused"} <= {m.kind for m in mail.messages}


def test_revision_0003_opens_whole(opened):
    state, _, (reservation,) = opened("0003")

    (run,), node = state.runs, state.nodes["olvi-2"]
    assert (run.reservation, run.indices, run.booked_it, run.began_at) == (
        reservation.key,
        (0, 1),
        True,
        moment("09:00"),
    )
    assert [(pairing.account, pairing.person, pairing.linked) for pairing in state.pairings] == [
        ("asmith", "alice", True)
    ]
    assert [(t.kind, t.account, t.told_at) for t in node.troubles] == [
        ("doubt", None, moment("09:01")),
        ("dead", "bob", None),
    ]
    assert (node.holdings[0].known_by, node.drives[0].homes, node.drives[0].percent) == ("sudo", (("bob", 400),), 93)
    assert {mark.about for mark in state.drive_marks} == {"/home", "home of bob"}


async def test_revision_0008_opens_whole(old_store):
    with old_store("0008") as store:
        state, mail = store.load()
        history = Engine(store, Policy(OLVI_ZONE), lambda: moment("tue 09:00")).history
        monday = moment("00:00"), moment("tue 00:00")
        (day,), (stint,) = await history.days(monday[0].date(), monday[0].date()), await history.stints(*monday)
        known = sum(hour.known for hour in await history.hours(*monday))
        commands = await history.entries(Search(person="admin", kinds=("command",)))

    (reservation,), (window,), (watch,) = state.reservations, state.maintenance, state.slurm_watches
    assert (reservation.slot.model, reservation.request.wanted.kinds) == ("Tesla T4", ("T4",))
    assert (reservation.room.displaced_by, window.gpus, window.reason) == (("M1",), (4, 5, 6, 7), "fans")
    assert (len(state.nodes["mix"].models), state.lab.link_key, state.feeds["bob"].nonce) == (2, "a key", "a nonce")
    assert [(r.account, r.person, r.exempt) for r in state.rulings] == [("backup", None, True), ("guest", "bob", False)]
    assert (watch.wish.nodes, watch.wish.hardware.gb, len(state.allocations["gpu01"].held)) == (2, 80, 2)
    assert sorted(message.kind for message in mail.messages) == ["announced", "displaced"]
    assert (day.holder, day.used, stint.end, known) == ("alice", 2, moment("11:00"), 8 * 15)
    assert [entry.text.split()[0] for entry in commands] == ["/maintenance", "/exempt", "/assign"]
