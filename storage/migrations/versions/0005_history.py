"""What ran, when each node was reporting, and both rolled up by day."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "stints",
        sa.Column("number", serial, primary_key=True),
        sa.Column("node", sa.String(), nullable=False),
        sa.Column("gpu", sa.Integer(), nullable=False),
        sa.Column("holder", sa.String(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.BigInteger(), nullable=False, index=True),
    )
    op.create_table(
        "spells",
        sa.Column("number", serial, primary_key=True),
        sa.Column("node", sa.String(), nullable=False),
        sa.Column("gpus", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.BigInteger(), nullable=False, index=True),
    )
    op.create_table(
        "open_spells",
        sa.Column("node", sa.String(), primary_key=True),
        sa.Column("gpus", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "days",
        sa.Column("start", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("end", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("held", sa.JSON(), nullable=False),
        sa.Column("known", sa.JSON(), nullable=False),
    )
    op.create_table(
        "shares",
        sa.Column("start", sa.BigInteger(), primary_key=True),
        sa.Column("holder", sa.String(), primary_key=True, index=True),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.Column("used_reserved", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
