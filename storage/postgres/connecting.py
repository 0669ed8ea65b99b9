"""Connections that store whatever SQLite would, and give it back unchanged."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.types.json import set_json_dumps
from sqlalchemy import Engine, Integer, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn

from storage.database import as_json, first_line
from storage.errors import Away, StorageError
from storage.location import PostgresUrl

Driver = psycopg.Connection[Any]

OLDEST_VERSION = 14  # the first with idle_session_timeout

_DEFAULTS = {
    "application_name": "gpudibs",
    "target_session_attrs": "read-write",  # a replica would grant the lock too
    "connect_timeout": "5",
    # Or a standby whose question was never answered would wait for hours.
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "tcp_user_timeout": "10000",
}
_ESCAPE = "\uffff"  # not a character, so no real text has it


@compiles(Integer, "postgresql")
def _as_wide_as_sqlites(*_: Any, **__: Any) -> str:
    return "BIGINT"


@compiles(CreateColumn, "postgresql")
def _counting_as_far(column: CreateColumn, compiler: Any, **options: Any) -> str:
    return str(compiler.visit_create_column(column, **options)).replace(" SERIAL", " BIGSERIAL")


class _TextDumper(Dumper):
    """PostgreSQL's text cannot hold NUL. Dropping it could make two keys one, so it is escaped."""

    def dump(self, text: str) -> bytes:
        return text.replace(_ESCAPE, _ESCAPE * 2).replace("\0", _ESCAPE + "0").encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if _ESCAPE not in text:
            return text
        return re.sub(f"{_ESCAPE}(.)", lambda found: "\0" if found[1] == "0" else found[1], text)


class _Cursor(psycopg.Cursor[Any]):
    def executemany(self, query: Any, params_seq: Iterable[Any], *, returning: bool = False) -> None:
        """Without a pipeline, within which PostgreSQL would never time out a client that had frozen."""
        for params in params_seq:
            self.execute(query, params)


def connect(url: PostgresUrl) -> Driver:
    try:
        settings = make_conninfo("", **_DEFAULTS | conninfo_to_dict(str(url)) | url.options)
    except (psycopg.Error, TypeError, UnicodeError):  # libpq's own words would quote what might be a password
        raise StorageError(f"cannot open {url}: it is malformed, or has an option that libpq does not know") from None
    try:
        driver = psycopg.connect(settings, autocommit=True, client_encoding="utf8", cursor_factory=_Cursor)
    except psycopg.Error as error:
        raise Away(f"cannot connect to {url}: {first_line(error)}") from None
    try:
        if driver.info.server_version < OLDEST_VERSION * 10_000:
            raise StorageError(f"cannot open {url}: it needs PostgreSQL {OLDEST_VERSION} or later")
        if driver.info.parameter_status("server_encoding") != "UTF8":
            raise StorageError(f"cannot open {url}: it must be UTF-8. Create it with: createdb -E UTF8 -T template0")
        with naming(f"cannot open {url}"):
            driver.execute("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'")
    except StorageError:
        driver.close()
        raise
    driver.adapters.register_dumper(str, _TextDumper)
    driver.adapters.register_loader("varchar", _TextLoader)
    set_json_dumps(as_json, driver)
    return driver


def engine_on(connection: Callable[[], Driver], begin: str, **options: Any) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://", creator=connection, json_serializer=as_json, use_native_hstore=False, **options
    )
    engine.dialect.colspecs = {**engine.dialect.colspecs, Integer: Integer}  # with no cast, which would now be BIGINT
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


@contextmanager
def naming(failure: str) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        kind = Away if isinstance(cause, psycopg.OperationalError) else StorageError
        raise kind(f"{failure}: {first_line(cause)}") from None
