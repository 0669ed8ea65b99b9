from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import func, inspect, select
from sqlmodel import SQLModel

from bot.core.clock import FOREVER
from storage import schema
from storage.database import Database, open_database, table_of
from storage.errors import InUse, StorageError
from storage.history import OpenSpellRow
from storage.locks import is_in_use
from storage.revisions import REVISIONS
from storage.tables import AddressRow, EntryRow, MarkRow, MessageRow, VisitRow
from tests.support.lab import moment

ODD_TEXT = ["", "a", "a\0", "a\0b", "B", "_", "\uffff", "\uffff0", "\\u0000", "%s'\"\\\n", "é", "🎉" * 256]


@pytest.fixture
def location(tmp_path, new_database):
    return new_database() or tmp_path / "lab 100%?.db"


@pytest.fixture
def database(location):
    with closing(open_database(location)) as database:
        yield database


def message(key, view=None):
    row = dict.fromkeys(MessageRow.model_fields) | {"kind": "k", "to": "t", "unsent": True, "moot": False}
    return row | {"id": key, "view": view, "created_at": moment("09:00")}


def layout(connection):
    inspector = inspect(connection)
    return {
        name: (
            {
                column["name"]: (repr(column["type"]), column["nullable"], "nextval" in (column["default"] or ""))
                for column in inspector.get_columns(name)
            },
            inspector.get_pk_constraint(name)["constrained_columns"],
            sorted((key["constrained_columns"], key["referred_table"]) for key in inspector.get_foreign_keys(name)),
            inspector.get_indexes(name),
            inspector.get_table_options(name),
        )
        for name in inspector.get_table_names()
    }


def test_the_migrations_build_the_same_tables_as_a_new_database_has(database):
    built = []
    with database._transaction() as connection:
        for build in (schema.migrate, schema.create):
            with connection.begin_nested() as attempt:
                SQLModel.metadata.drop_all(connection)
                connection.exec_driver_sql("DROP TABLE alembic_version")
                build(connection)
                built.append((layout(connection), schema.stored_revision(connection)))
                attempt.rollback()
    assert built[0] == built[1]
    assert {"stints", "audit"} <= built[0][0].keys()


def test_the_revisions_are_those_that_alembic_finds():
    scripts = ScriptDirectory(Path(schema.__file__).with_name("migrations"))
    assert [script.revision for script in scripts.walk_revisions()] == REVISIONS[::-1]


def test_the_file_is_private(tmp_path):
    Database(file := tmp_path / "lab.db").close()
    assert file.stat().st_mode & 0o077 == 0


def test_there_is_one_writer(location):
    with closing(open_database(location)):
        assert is_in_use(location)
        with pytest.raises(InUse):
            open_database(location)
    assert not is_in_use(location)


def test_a_commit_is_all_or_nothing(database):
    address = (AddressRow, [{"name": "a", "value": "b"}], [])
    with pytest.raises(StorageError, match=r"(?i)foreign key"):
        database.commit([address, (VisitRow, [{"account": "a", "node": "none", "left_at": moment("09:00")}], [])])
    assert database.load(AddressRow) == []
    database.commit([address])
    assert database.load(AddressRow) == address[1]


def test_any_text_comes_back_as_it_was_and_in_order(database):
    rows = [{"name": text, "value": text} for text in sorted(ODD_TEXT)]
    database.commit([(AddressRow, rows[::-1], []), (MessageRow, [message("m", ODD_TEXT)], [])])
    assert (database.load(AddressRow), database.load(MessageRow)[0]["view"]) == (rows, ODD_TEXT)
    assert database.get(AddressRow, "a\0")["value"] == "a\0"
    database.commit([(AddressRow, [], ["a\0"])])
    assert {row["name"] for row in database.load(AddressRow)} == set(ODD_TEXT) - {"a\0"}


def test_half_a_character_is_refused_and_spoils_nothing(database):
    for row in (message("\ud83c"), message("m", "\ud83c")):
        with pytest.raises(StorageError):
            database.commit([(MessageRow, [message("first"), row], [])])
    database.commit([(MessageRow, [message("next")], [])])
    assert ([row["id"] for row in database.load(MessageRow)], database.is_held) == (["next"], True)


def test_large_numbers_and_far_times_come_back(database):
    spell = {"node": "n", "gpus": 2**40, "start": int(FOREVER.timestamp())}
    marks = [{"name": "a", "until": FOREVER}, {"name": "b", "until": moment("2027-03-14T08:00:00.000001Z")}]
    entries = [{"number": number, "at": FOREVER, "kind": "k", "text": ""} for number in (2**40, None, None)]
    database.commit([(OpenSpellRow, [spell], []), (MarkRow, marks, []), (EntryRow, entries[1:], [])])
    database.commit([(EntryRow, entries[:1], [])])
    assert (database.load(OpenSpellRow), repr(database.load(MarkRow))) == ([spell], repr(marks))
    assert [row["number"] for row in database.load(EntryRow)] == [1, 2, 2**40]


def test_messages_of_one_instant_stay_in_the_order_written(database):
    database.commit([(MessageRow, [message(key) for key in "cab"], [])])
    database.commit([(MessageRow, [message("c", "edited")], [])])
    assert [row["id"] for row in database.load(MessageRow)] == list("cab")


def test_a_read_sees_one_instant(database):
    def twice(connection):
        count = select(func.count()).select_from(table_of(AddressRow))
        before = connection.scalar(count)
        database.commit([(AddressRow, [{"name": "a", "value": "b"}], [])])
        return before, connection.scalar(count)

    assert database.read(twice) == (0, 0)


def test_a_database_from_a_newer_version_is_left_alone(location, request):
    if not isinstance(location, Path):
        location = request.getfixturevalue("postgres").new_database()  # one that no other test will get
    with closing(open_database(location)) as database, database._transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer gpudibs"):
        open_database(location)
    assert not is_in_use(location)


def test_another_kind_of_file_is_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text(text := "not a database\n" * 100)
    with pytest.raises(StorageError, match="not a database"):
        Database(file)
    assert file.read_text() == text
