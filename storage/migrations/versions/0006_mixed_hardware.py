"""A node's CUDA version, the model that a reservation is for, and the GPUs that a watch waits for."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("nodes", sa.Column("cuda", sa.String()))
    op.add_column("reservations", sa.Column("slot_model", sa.String()))
    op.add_column("watches", sa.Column("wanted", sa.JSON(), nullable=False, server_default="{}"))
