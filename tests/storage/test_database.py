import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from sqlmodel import SQLModel

from storage.database import Database, InUse, StorageError
from storage.tables import AddressRow, VisitRow
from tests.support.lab import moment


@pytest.fixture
def file(tmp_path):
    Database(file := tmp_path / "lab 100%?.db").close()
    return file


def test_the_migrations_build_the_tables_that_the_code_expects(file):
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(file))
    with engine.connect() as connection:
        assert {"stints", "audit"} <= SQLModel.metadata.tables.keys()
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []
    engine.dispose()


def test_the_file_is_private_and_has_one_writer(file):
    assert file.stat().st_mode & 0o077 == 0
    with closing(Database(file)), pytest.raises(InUse):
        Database(file)


def test_a_commit_is_all_or_nothing(file):
    address = (AddressRow, [{"name": "a", "value": "b"}], [])
    with closing(Database(file)) as database:
        with pytest.raises(StorageError, match="FOREIGN KEY"):
            database.commit([address, (VisitRow, [{"account": "a", "node": "none", "left_at": moment("09:00")}], [])])
        assert database.load(AddressRow) == []
        database.commit([address])
        assert database.load(AddressRow) == address[1]


def test_a_database_from_a_newer_version_is_left_alone(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer gpudibs"):
        Database(file)


def test_another_kind_of_file_is_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text(text := "not a database\n" * 100)
    with pytest.raises(StorageError, match="not a database"):
        Database(file)
    assert file.read_text() == text
