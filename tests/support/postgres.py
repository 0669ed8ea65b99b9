"""A throwaway PostgreSQL on loopback, from Debian's or conda-forge's build."""

import os
import pwd
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from storage.location import PostgresUrl
from tests.support import tools
from tests.support.proxy import free_port

PASSWORD = "s3cret/p@ss"
# Settings that a lab's own server may have, and that must make no difference.
_AWKWARD = {"timezone": "Pacific/Chatham", "datestyle": "SQL,DMY", "synchronous_commit": "off"}
_EMPTY_IT = """DO $$ DECLARE name text; BEGIN
    SET session_replication_role = replica;  -- so that foreign keys do not dictate an order
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'alembic_version' LOOP
        EXECUTE format('DELETE FROM %I', name);
    END LOOP;
    PERFORM setval(oid, 1, false) FROM pg_class WHERE relkind = 'S';
END $$"""


class Postgres:
    """Only the role `guarded` needs a password. Neither it nor `lab` is a superuser."""

    def __init__(self, folder):
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = Path(debians[-1] if debians else tools.program("initdb")).resolve().parent
        self.port, self._data, self._numbers = free_port(), folder / "data", count()
        self._spare, self._as = [], {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses root
            nobody = pwd.getpwnam("nobody")
            shutil.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([self.programs / "initdb", *options, self._data], check=True, capture_output=True, **self._as)
        rules = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (self._data / "pg_hba.conf").write_text(rules)

    def start(self, fsync=False):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", "fsync": fsync}
        options = [f"--{name}={value}" for name, value in (settings | _AWKWARD).items()]
        with (self._data.parent / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", self._data, *options], stderr=log, **self._as
            )
        ready = [self.programs / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self.port}"]
        while subprocess.run(ready).returncode:
            assert self.process.poll() is None, (self._data.parent / "log").read_text()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def sql(self, statement, url=None):
        import psycopg

        name = str(url).rpartition("/")[2] if url else "postgres"
        with psycopg.connect(f"postgresql://postgres@127.0.0.1:{self.port}/{name}", autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, owner="lab", how=""):
        name = f"lab{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {owner} {how}")
        return PostgresUrl(f"postgresql://{owner}@127.0.0.1:{self.port}/{name}")

    @contextmanager
    def lending(self):
        """Databases with no rows. They are used again, tables and all, since each is hundreds of files."""
        lent = []

        def lend():
            lent.append(self._spare.pop() if self._spare else self.new_database())
            self.sql(_EMPTY_IT, lent[-1])
            return lent[-1]

        yield lend
        self._spare += (url for url in lent if self.holder(url) is None)

    def drop_used(self):
        """Now, since files that have had time to reach the disk are far slower to remove."""
        spare = {str(url).rpartition("/")[2] for url in self._spare}
        for (name,) in self.sql("SELECT datname FROM pg_database WHERE datname LIKE 'lab%'"):
            if name not in spare:
                self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def holder(self, url):
        """The process of the session that has the lock."""
        from storage.postgres.lease import HOLDER

        return next((pid for (pid,) in self.sql(HOLDER, url)), None)

    def end_session(self, url):
        assert self.sql(f"SELECT pg_terminate_backend({self.holder(url)}, 5000)") == [(True,)]


@contextmanager
def throwaway_postgres(fsync=False):
    if not os.environ.get("CI"):
        pytest.importorskip("psycopg")
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start(fsync)
        try:
            server.sql(f"CREATE ROLE lab LOGIN; CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'")
            yield server
        finally:
            server.stop()


@pytest.fixture(params=["sqlite", "postgresql"], name="new_database")
def on_both_databases(request):
    """Import this to run a file's or a folder's tests on each."""
    if request.param == "sqlite":
        yield lambda: None
    else:
        with request.getfixturevalue("postgres").lending() as lend:
            yield lend
