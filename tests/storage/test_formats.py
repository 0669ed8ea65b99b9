"""Databases as each release stored them. All hold the same story, up to Monday 09:15."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.engine.store import Store
from storage.database import Database
from tests.support.lab import moment


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("formats").glob("*.sql")), ids=lambda dump: dump.stem)
def test_a_released_database_opens_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(dump.read_text("utf-8"))
    with closing(Store(Database(tmp_path / "old.db"))) as store:
        (state, mail), reservations = store.load(), store.every_reservation()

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
