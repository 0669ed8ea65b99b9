"""What only PostgreSQL has: the fence, and the copy."""

import os
import shutil
import signal
from contextlib import closing

import pytest
from sqlmodel import SQLModel

from storage.database import Database, open_database
from storage.errors import Away, InUse, StorageError
from storage.history import StintRow
from storage.tables import AddressRow, EntryRow, MessageRow
from tests.storage.test_database import ODD_TEXT, message
from tests.support.lab import moment
from tests.support.years import fill


def address(name):
    return [(AddressRow, [{"name": name, "value": name}], [])]


def contents(database):
    tables = SQLModel.metadata.sorted_tables
    return database.read(lambda c: {t.name: sorted(map(repr, c.execute(t.select()))) for t in tables})


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def copying(postgres):
    from storage.postgres import copying

    return copying


@pytest.fixture
def file(tmp_path):
    fill(file := tmp_path / "lab.db", 3, moment("09:00"))
    return file


def test_a_writer_that_lost_the_lock_cannot_write_even_unawares(postgres, url, monkeypatch):
    from storage.postgres.lease import Lease

    with closing(open_database(url)) as first:
        with monkeypatch.context() as unaware:
            unaware.setattr(Lease, "_require_not_over", lambda _: None)
            unaware.setattr(Lease, "_end", lambda _: None)
            postgres.end_session(url)
            for _ in range(3):
                with pytest.raises(StorageError):
                    first.commit(address("stale"))
        with closing(open_database(url)) as second:
            assert (first.is_held, second.load(AddressRow)) == (False, [])


def test_a_database_that_hangs_is_given_up_on(postgres, url, monkeypatch):
    with closing(open_database(url)) as database:
        monkeypatch.setattr("storage.postgres.lease.TRUSTED_SECONDS", 0.3)
        database.commit(address("before"))
        os.kill(session := postgres.holder(url), signal.SIGSTOP)
        try:
            with pytest.raises(Away):
                database.commit(address("unknown"))
        finally:
            os.kill(session, signal.SIGCONT)
        assert not database.is_held


def test_commits_wait_for_the_disk_whatever_the_servers_default(url):
    with closing(open_database(url)) as database, database._transaction() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def test_keys_are_in_sqlites_order_in_any_locale(postgres):
    url = postgres.new_database(how="TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    with closing(open_database(url)) as database:
        database.commit(address("a") + address("B"))
        assert [row["name"] for row in database.load(AddressRow)] == ["B", "a"]


def test_another_encoding_is_refused(postgres):
    with pytest.raises(StorageError, match="must be UTF-8"):
        open_database(postgres.new_database(how="TEMPLATE template0 ENCODING LATIN1"))


def test_a_copy_has_every_row_and_counts_on(copying, file, url, tmp_path):
    entry = {"number": None, "at": moment("09:00"), "kind": "k", "text": "a\0"}
    with closing(Database(file)) as source:
        source.commit([(MessageRow, [message(text, text) for text in ODD_TEXT], []), (EntryRow, [entry] * 2, [])])
        expected = contents(source)
        for end in ("", "-wal"):  # as a server that was killed leaves them
            shutil.copy(f"{file}{end}", tmp_path / f"killed.db{end}")
    before = {each: each.read_bytes() for each in tmp_path.glob("killed.db*")}
    counts = copying.copy_database(tmp_path / "killed.db", url)
    assert {each: each.read_bytes() for each in before} == before
    with closing(open_database(url)) as target:
        assert (contents(target), counts["stints"] > 100) == (expected, True)
        assert [row["id"] for row in target.load(MessageRow)] == ODD_TEXT
        stint = {"node": "n", "gpu": 0, "holder": "", "start": 0, "end": 1}
        target.commit([(EntryRow, [entry], []), (StintRow, [stint], [])])
        assert [len(target.load(model)) for model in (EntryRow, StintRow)] == [3, counts["stints"] + 1]


def test_a_copy_refuses_a_running_server_and_a_target_with_data(copying, file, url):
    for location in (file, url):
        with closing(open_database(location)), pytest.raises(InUse):
            copying.copy_database(file, url)
    copying.copy_database(file, url)
    with pytest.raises(StorageError, match="already holds data"):
        copying.copy_database(file, url)


def test_a_copy_that_does_not_read_back_leaves_nothing(postgres, copying, file, url, monkeypatch):
    monkeypatch.setattr(
        "storage.postgres.connecting._TextLoader.load", lambda _, data: bytes(data).decode().replace("olvi", "?")
    )
    with pytest.raises(StorageError, match="did not read back"):
        copying.copy_database(file, url)
    assert postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", url) == []
