"""Objections, claims, watches, and what is known of a reservation's use."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("labs", sa.Column("up_at", sa.DateTime(timezone=True)))
    op.add_column("reservations", sa.Column("moved_for", sa.String()))
    op.add_column(
        "reservations", sa.Column("moved_by_silence", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    lists = dict.fromkeys(["earlier_sizes", "objections", "declined"], "[]")
    for name, empty in (lists | {"claim": "null", "room": "{}", "upkeep": "{}"}).items():
        op.add_column("reservations", sa.Column(name, sa.JSON(), nullable=False, server_default=empty))
    op.create_table(
        "claimants",
        sa.Column("person", sa.String(), sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("claimed_at", sa.JSON(), nullable=False),
    )
    op.create_table(
        "watches",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("person", sa.String(), sa.ForeignKey("people.id"), nullable=False),
        sa.Column("node", sa.String(), sa.ForeignKey("nodes.name")),
        sa.Column("gpus", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("found_on", sa.String()),
        sa.Column("told_at", sa.DateTime(timezone=True)),
        sa.Column("over", sa.Boolean(), nullable=False),
    )
