"""So that reading one person's past, or a few nodes', does not take longer in a larger lab."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index("ix_reservations_owner", "reservations", ["owner", "slot_end"])
    op.create_index("ix_reservations_slot_node", "reservations", ["slot_node", "slot_end"])
    op.create_index("ix_stints_holder", "stints", ["holder", "end"])
    op.create_index("ix_stints_node", "stints", ["node", "end"])
