"""Accounts linked by code, jobs started from the shell, and the nodes' troubles and drives."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("troubles", "drives"):
        op.add_column("nodes", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "pairings",
        sa.Column("account", sa.String(), primary_key=True),
        sa.Column("person", sa.String(), sa.ForeignKey("people.id"), nullable=False),
        sa.Column("linked", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("person", sa.String(), sa.ForeignKey("people.id"), nullable=False),
        sa.Column("node", sa.String(), sa.ForeignKey("nodes.name"), nullable=False),
        sa.Column("reservation", sa.String(), nullable=False),
        sa.Column("booked_it", sa.Boolean(), nullable=False),
        sa.Column("gpus", sa.Integer(), nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("heard_at", sa.DateTime(timezone=True)),
        sa.Column("indices", sa.JSON(), nullable=False),
        sa.Column("began_at", sa.DateTime(timezone=True)),
        sa.Column("lapsed", sa.Boolean(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.Column("status", sa.Integer()),
    )
    op.create_table(
        "drive_marks",
        sa.Column("about", sa.String(), primary_key=True),
        sa.Column("told_at", sa.DateTime(timezone=True), nullable=False),
    )
