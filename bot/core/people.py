"""Who is in the team, and which Unix accounts are theirs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bot.core.model import Link, Person
from bot.core.refusals import AdminsOnly
from bot.core.state import Turn


def set_roster(turn: Turn, members: Iterable[Person]) -> None:
    """Those who left stay on record, so that their reservations still have a name."""
    present = {turn.state.people.put(person).id for person in members}
    for person in turn.state.people:
        if person.id not in present:
            turn.state.people.put(replace(person, member=False))
    link_accounts(turn)


def link_accounts(turn: Turn) -> None:
    members = [person for person in turn.state.people if person.member]
    links = _by_sign_in_name(turn, members)
    named = {name.lower(): person.id for person in members for name in (person.id, person.sign_in) if name}
    for account, who in turn.policy.accounts.items():
        # The admin's word stands even when it names no member: the account is then nobody's.
        links.pop(account, None)
        if who in named:
            links[account] = named[who]
    for link in turn.state.links:
        if link.account not in links:
            turn.state.links.remove(link.account)
    for account, person_id in links.items():
        turn.state.links.put(Link(account, person_id))


def _by_sign_in_name(turn: Turn, members: list[Person]) -> dict[str, str]:
    matches = defaultdict(list)
    for person in members:
        name, _, domain = (person.sign_in or "").lower().rpartition("@")
        if not person.guest and domain in turn.policy.email_domains:
            matches[name].append(person.id)
    return {name: people[0] for name, people in matches.items() if len(people) == 1}


def require_admin(turn: Turn, person: str) -> None:
    if person not in turn.policy.admins:
        raise AdminsOnly
