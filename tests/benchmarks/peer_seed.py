"""Run by TensorHive's own Python 3.8: stores the users, GPUs and reservations on standard input through its ORM."""

import json
import sys

from tensorhive.database import db_session, ensure_db_with_current_schema
from tensorhive.models.Reservation import Reservation
from tensorhive.models.Resource import Resource
from tensorhive.models.Restriction import Restriction
from tensorhive.models.Role import Role
from tensorhive.models.User import User

if __name__ == "__main__":
    lab = json.load(sys.stdin)
    ensure_db_with_current_schema()
    everything = Restriction(name="everything", starts_at="2020-01-01T00:00:00.0Z", is_global=True)
    everything.save()
    for name in lab["users"]:
        user = User(username=name, password=lab["password"], email=f"{name}@lab.example", roles=[Role(name="user")])
        user.save()
        everything.apply_to_user(user)  # through a group, each booking would cost it another query
    for node, gpus in lab["gpus"].items():
        db_session.add_all(Resource(id=gpu, name="A100", hostname=node) for gpu in gpus)
    db_session.add_all(Reservation(title="job", description="", **fields) for fields in lab["reservations"])
    db_session.commit()
