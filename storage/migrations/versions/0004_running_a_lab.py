"""Maintenance, the admins' word on accounts, calendar feeds and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("labs", sa.Column("last_maintenance", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("labs", sa.Column("link_key", sa.String(), nullable=False, server_default=""))
    op.create_index("ix_reservations_slot_end", "reservations", ["slot_end"])
    op.create_table(
        "rulings",
        sa.Column("account", sa.String(), primary_key=True),
        sa.Column("person", sa.String(), sa.ForeignKey("people.id")),
        sa.Column("exempt", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "feeds",
        sa.Column("person", sa.String(), sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("nonce", sa.String(), nullable=False),
    )
    op.create_table(
        "maintenance",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("node", sa.String(), sa.ForeignKey("nodes.name"), nullable=False),
        sa.Column("gpus", sa.JSON(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("end", sa.DateTime(timezone=True), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("told", sa.JSON(), nullable=False),
        sa.Column("over", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("by", sa.String(), index=True),
        sa.Column("about", sa.String(), index=True),
        sa.Column("topic", sa.String(), index=True),
        sa.Column("message", sa.String()),
    )
