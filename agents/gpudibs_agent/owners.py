"""Names the person behind a process. In doubt, it names nobody."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from gpudibs_agent import doubts
from gpudibs_agent.accounts import Accounts, may_be_human
from gpudibs_agent.containers import ContainerMap
from gpudibs_agent.procfs import Facts
from gpudibs_agent.subuids import Subuids

_DYNAMIC_UIDS = range(61184, 65520)  # systemd lends these to units with DynamicUser


class Owner(NamedTuple):
    user: str | None = None
    known_by: str | None = None
    doubt: str | None = None  # why there is no user, if the admin can do something about it


NOBODY = Owner()


class Owners:
    def __init__(self, subuid: Path) -> None:
        self._accounts = Accounts()
        self._subuids = Subuids(subuid)

    def of(self, facts: Facts, mapping: ContainerMap, now: float) -> Owner:
        place = facts.place
        # A container's uid comes from its image, and may equal anyone's on the host.
        if place.in_container and place.slice_uid is None and not place.in_slurm_job:
            return self._by_mapping(mapping.account_of(place.container), now)
        if place.in_container and place.slice_uid is not None:
            return self._of_container_in_slice(facts, place.slice_uid, now)
        if place.slurm_uid is not None:
            return self._named(place.slurm_uid, "slurm job", now)
        if place.hub_user is not None:
            return self._of_hub_server(facts.uid, place.hub_user, now)
        if facts.mapped_uids:
            return self._of_user_namespace(facts, now)
        if place.in_slurm_job:
            return NOBODY if place.in_container else self._named(facts.uid, "slurm job", now)
        # A PID namespace of its own betrays a container from a runtime that the cgroup did not give away.
        if facts.own_pid_namespace and not place.in_apptainer and facts.uid not in (place.slice_uid, facts.login_uid):
            return NOBODY
        # Either mark alone is also inherited by everything that a hand-started or restarted daemon runs.
        if facts.uid == 0 and facts.login_uid == place.slice_uid and not facts.own_pid_namespace:
            return self._named(facts.login_uid, "sudo", now)
        return self._named(facts.uid, "uid", now)

    def _by_mapping(self, account: str | None, now: float) -> Owner:
        if account is None:
            return Owner(doubt=doubts.UNMAPPED_CONTAINER)
        if self._accounts.is_unusable(account, now):
            return Owner(doubt=doubts.mapping_entry(account, "is not a person's account on this node"))
        return self._named(account, "mapping", now)

    def _of_container_in_slice(self, facts: Facts, slice_uid: int, now: float) -> Owner:
        """A slice alone is not proof, since root can put a container anywhere."""
        if facts.uid == slice_uid and not facts.mapped_uids and not facts.own_pid_namespace:
            return self._named(slice_uid, "uid", now)  # a unit that is only named like a container
        if slice_uid in _single_uids(facts):
            return self._named(slice_uid, "rootless container", now)
        if facts.mapped_uids and self._holders(facts.uid, now) == {slice_uid}:
            return self._named(slice_uid, "subordinate uid", now)
        return NOBODY

    def _of_hub_server(self, uid: int, hub_user: str, now: float) -> Owner:
        person = self._accounts.person(hub_user, now)
        # Under any other uid, it may be one account that the hub shares among all its users.
        if person and (uid == person.uid or uid in _DYNAMIC_UIDS):
            return Owner(person.name, "jupyterhub")
        return NOBODY

    def _of_user_namespace(self, facts: Facts, now: float) -> Owner:
        """Without root, a namespace can map only its maker's own uid and the ranges that they were lent."""
        singles = _single_uids(facts)
        holders = self._holders(facts.uid, now)
        if facts.uid in singles and (not holders or self._accounts.person(facts.uid, now)):
            return self._named(facts.uid, "rootless container" if len(facts.mapped_uids) > 1 else "uid", now)
        # A directory can lend ranges that /etc/subuid does not list.
        makers = holders or singles & {facts.place.slice_uid, facts.login_uid}
        if len(makers) != 1 or (singles and not makers <= singles) or not self._accounts.is_missing(facts.uid, now):
            return NOBODY
        return self._named(next(iter(makers)), "subordinate uid", now)

    def _holders(self, uid: int, now: float) -> set[int | None]:
        """None stands for a holder who is not a known person."""
        people = (self._accounts.person(holder, now) for holder in self._subuids.holders(uid))
        return {person.uid if person else None for person in people}

    def _named(self, key: int | str | None, known_by: str, now: float) -> Owner:
        if person := self._accounts.person(key, now):
            return Owner(person.name, known_by)
        if isinstance(key, int) and may_be_human(key) and self._accounts.is_missing(key, now):
            return Owner(doubt=doubts.NAMELESS_UID)
        return NOBODY


def _single_uids(facts: Facts) -> set[int]:
    return {uids.start for uids in facts.mapped_uids if len(uids) == 1}
