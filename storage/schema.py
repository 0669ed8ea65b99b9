"""A database's format. Only an upgrade needs Alembic, which takes 11 MiB that a process never gets back."""

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect
from sqlmodel import SQLModel

from storage.revisions import NEWEST

_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def stored_revision(connection: Connection) -> str | None:
    """None for an empty database."""
    return connection.scalar(_VERSION.select()) if inspect(connection).has_table(_VERSION.name) else None


def create(connection: Connection) -> None:
    """The newest format at once. A test compares it with what the migrations build."""
    from storage import history, tables  # noqa: F401 (for their tables)

    SQLModel.metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert().values(version_num=NEWEST))


def migrate(connection: Connection, revision: str = NEWEST) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "storage:migrations")
    command.upgrade(config, revision)
