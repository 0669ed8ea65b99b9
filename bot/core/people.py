"""Who is in the team, and which Unix accounts are theirs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bot.core.clock import MINUTE
from bot.core.model import Link, LinkCode, LinkedBy, Pairing, Person, Ruling
from bot.core.notices import LinkNotice
from bot.core.refusals import AdminsOnly, CannotLink, WhichAccount
from bot.core.state import State, Turn

CODE_LASTS = 10 * MINUTE


def set_roster(turn: Turn, members: Iterable[Person]) -> None:
    """Those who left stay on record, so that their reservations still have a name."""
    present = {turn.state.people.put(person).id for person in members}
    for person in turn.state.people:
        if person.id not in present:
            turn.state.people.put(replace(person, member=False))
    link_accounts(turn)


def link_accounts(turn: Turn) -> None:
    members = [person for person in turn.state.people if person.member]
    links: dict[str, tuple[str, LinkedBy]] = {
        name: (person, "sign-in name") for name, person in _by_sign_in_name(turn, members).items()
    }
    for pairing in turn.state.pairings:
        if pairing.linked and turn.state.member(pairing.person):
            links[pairing.account] = pairing.person, "code"
        elif pairing.account in links and links[pairing.account][0] == pairing.person:
            del links[pairing.account]
    for ruling in turn.state.rulings:
        if ruling.person:
            links.pop(ruling.account, None)
            if turn.state.member(ruling.person):
                links[ruling.account] = ruling.person, "admin"
    named = {name.lower(): person.id for person in members for name in (person.id, person.sign_in) if name}
    for account, who in turn.policy.accounts.items():
        # The admin's word stands even when it names no member: the account is then nobody's.
        links.pop(account, None)
        if who in named:
            links[account] = named[who], "admin"
    for link in turn.state.links:
        if link.account not in links:
            turn.state.links.remove(link.account)
        elif links[link.account] == (link.person, link.by):
            del links[link.account]
    for account, (person, by) in links.items():
        turn.state.links.put(Link(account, person, by))


def offer_link(turn: Turn, person: str, code: str) -> LinkCode:
    """In place of any earlier code of theirs."""
    if turn.typed_on:
        raise CannotLink("code from chat")
    return turn.state.codes.put(LinkCode(person, code, turn.now + CODE_LASTS))


def link(turn: Turn, account: str, code: str) -> str:
    """Returns the person whose code it was."""
    state = turn.state
    offer = next((o for o in state.codes.tagged(code) if turn.now < o.expires_at and state.member(o.person)), None)
    if offer is None:
        raise CannotLink("bad code")
    present = state.links.get(account)
    if account == "root":  # typed after sudo. Everyone with sudo would then act as this person
        raise CannotLink("root")
    ruling = state.rulings.get(account)
    if present is None and (account in turn.policy.accounts or (ruling and ruling.person)):
        raise CannotLink("by admin", account)
    if present and present.person != offer.person:
        raise CannotLink("taken", account)
    state.codes.remove(offer.key)
    state.pairings.put(Pairing(account, offer.person, linked=True))
    link_accounts(turn)
    turn.notices.append(LinkNotice("linked", (offer.person,), account))
    return offer.person


def unlink(turn: Turn, person: str, account: str | None) -> str:
    own = turn.state.accounts_of(person)
    meant = [name for name in own if account is None or name.lower() == account.lower()]
    meant = [name for name in meant if name == account] or meant
    if len(meant) != 1:
        raise WhichAccount(own)
    if turn.state.links[meant[0]].by == "admin":
        raise CannotLink("by admin", meant[0])
    turn.state.pairings.put(Pairing(meant[0], person, linked=False))
    link_accounts(turn)
    return meant[0]


def assign(turn: Turn, account: str, person: str | None) -> None:
    """With no person, the account is nobody's until its owner links it by code."""
    state = turn.state
    _rule(turn, replace(state.rulings.get(account) or Ruling(account, None), person=person))
    state.pairings.remove(account)
    link_accounts(turn)
    if person is None and (by_name := state.links.get(account)):
        state.pairings.put(Pairing(account, by_name.person, linked=False))
        link_accounts(turn)


def exempt(turn: Turn, account: str, is_exempt: bool) -> None:
    _rule(turn, replace(turn.state.rulings.get(account) or Ruling(account, None), exempt=is_exempt))


def _rule(turn: Turn, ruling: Ruling) -> None:
    if ruling.person or ruling.exempt:
        turn.state.rulings.put(ruling)
    else:
        turn.state.rulings.remove(ruling.account)


def accounts_seen(state: State) -> set[str]:
    named = (row.key for table in (state.links, state.visits, state.rulings) for row in table)
    return {account for row in (*state.nodes, *state.allocations) for account in row.tags}.union(named)


def _by_sign_in_name(turn: Turn, members: list[Person]) -> dict[str, str]:
    matches = defaultdict(list)
    for person in members:
        name, _, domain = (person.sign_in or "").lower().rpartition("@")
        if not person.guest and domain in turn.policy.email_domains:
            matches[name].append(person.id)
    return {name: people[0] for name, people in matches.items() if len(people) == 1}


def require_admin(turn: Turn, person: str) -> None:
    if not turn.is_admin(person):
        raise AdminsOnly
