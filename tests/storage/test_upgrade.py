"""A server never loads Alembic."""

import pickle
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import create_engine

from storage import schema
from storage.database import open_database
from storage.errors import StorageError
from storage.revisions import NEWEST
from storage.upgrade import open_to_serve

OPEN_IT = """
import pickle, sys, bot.cli.serve
bot.cli.serve.open_to_serve(pickle.load(sys.stdin.buffer)).close()
assert "alembic" not in sys.modules
"""


def old_database(location, *statements):
    with closing(open_database(location)) as database, database._transaction() as connection:
        schema.SQLModel.metadata.drop_all(connection)
        for statement in ("DROP TABLE alembic_version", "DROP TABLE IF EXISTS contact"):
            connection.exec_driver_sql(statement)
        schema.migrate(connection, "0003")
        for statement in statements:
            connection.exec_driver_sql(statement)
    return location


@pytest.fixture
def location(tmp_path, new_database, request):
    """Never one that another test will get."""
    return request.getfixturevalue("postgres").new_database() if new_database() else tmp_path / "lab.db"


@pytest.mark.parametrize("prepare", [old_database, lambda location: location], ids=["old", "new"])
def test_a_database_is_made_ready_without_alembic_in_the_server(location, prepare):
    subprocess.run([sys.executable, "-c", OPEN_IT], input=pickle.dumps(prepare(location)), check=True)
    with closing(open_database(location, upgrades=False)) as database:
        assert database.read(schema.stored_revision) == NEWEST


def test_an_upgrade_that_fails_says_why_and_changes_nothing(tmp_path):
    file = old_database(tmp_path / "lab.db", "CREATE TABLE stints (mine integer)")
    with pytest.raises(StorageError, match="stints already exists"):
        open_to_serve(file)
    with create_engine(f"sqlite:///{file}").connect() as connection:
        assert schema.stored_revision(connection) == "0003"
        assert not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'audit'").all()
