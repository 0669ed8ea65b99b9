"""What each command does: read its arguments, ask the rules, and word the answer."""

import re
import secrets
from collections.abc import Iterable

from bot.chat.call import Answer, Call
from bot.chat.grammar import normal
from bot.chat.programs import for_programs
from bot.chat.text import Misread
from bot.chat.wording import accounts, guide, lists, nodes, reservations
from bot.chat.wording import breaches as breach_words
from bot.chat.wording import claims as claim_words
from bot.chat.wording import free as free_words
from bot.chat.wording import objections as objection_words
from bot.chat.wording import upkeep as upkeep_words
from bot.chat.wording import watches as watch_words
from bot.core import booking, breaches, changes, claims, episodes, objections, people, upkeep, watches
from bot.core.availability import availability
from bot.core.maintenance import is_retired
from bot.core.matching import matching
from bot.core.placing import Change
from bot.core.reservation import Reservation

# Too many to guess in a code's lifetime, and with no two that look alike.
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 10


def free(call: Call) -> Answer:
    state, (name, wanted) = call.turn.state, call.args.node_and_filter()
    in_use = [state.nodes[name]] if name else [n for n in state.nodes_in_order() if not is_retired(call.turn, n)]
    in_use = in_use or state.nodes_in_order()
    found = [availability(call.turn, node, wanted) for node in matching(call.turn, in_use, wanted, "free", name)]
    nodes = {
        f.node.name: {"idle": f.idle if f.node.known else None, "available": f.available if f.node.known else None}
        for f in found
    }
    return Answer("free", free_words.free(call.voice, found, call.ask.person, wanted, in_use), {"nodes": nodes})


def reserve(call: Call) -> Answer:
    made = booking.reserve(call.turn, call.ask.person, call.args.request(), call.ask.card)
    return Answer("booked", reservations.booked(call.voice, made), _listed(call, [made]), made.key)


def ask(call: Call) -> Answer:
    made = booking.ask_for_more(call.turn, call.ask.person, call.args.length())
    return Answer("asked", reservations.asked(call.voice, made))


def move(call: Call) -> Answer:
    key, change = call.args.change(with_count=False)
    if change == Change():
        raise Misread("To when, or to which node? For example: /move R1 4pm, or /move R1 now.")
    return _changed(call, changes.move(call.turn, call.ask.person, key, change))


def resize(call: Call) -> Answer:
    return _changed(call, changes.resize(call.turn, call.ask.person, *call.args.size()))


def extend(call: Call) -> Answer:
    return _changed(call, changes.extend(call.turn, call.ask.person, *call.args.extension()))


def cancel(call: Call) -> Answer:
    return _changed(call, changes.close(call.turn, "cancel", call.ask.person, call.args.key()))


def release(call: Call) -> Answer:
    return _changed(call, changes.close(call.turn, "release", call.ask.person, call.args.key()))


def approve(call: Call) -> Answer:
    return _changed(call, booking.approve(call.turn, call.ask.person, *call.args.change(with_count=True)))


def deny(call: Call) -> Answer:
    return _changed(call, booking.deny(call.turn, call.ask.person, *call.args.key_and_words()))


def _changed(call: Call, reservation: Reservation) -> Answer:
    return Answer(
        "changed", reservations.changed(call.voice, reservation), _listed(call, [reservation]), reservation.key
    )


def object_to(call: Call) -> Answer:
    reservation = objections.object_to(call.turn, call.ask.person, *call.args.key_and_words())
    return Answer("noted", objection_words.objected(call.voice, reservation), topic=reservation.key)


def keep(call: Call) -> Answer:
    return Answer(
        "noted", objection_words.kept(objections.keep(call.turn, call.ask.person, *call.args.key_and_words()))
    )


def withdraw(call: Call) -> Answer:
    return Answer("noted", objection_words.withdrawn(objections.withdraw(call.turn, call.ask.person, call.args.key())))


def escalate(call: Call) -> Answer:
    reservation = objections.escalate(call.turn, call.ask.person, call.args.key())
    return Answer("noted", objection_words.escalated(call.voice, reservation))


def accept(call: Call) -> Answer:
    key, words = call.args.key_and_words()
    plan = re.fullmatch(r"plan (\d{1,9})", normal(words))
    reservation = claims.accept(call.turn, call.ask.person, key if plan else call.args.key(), plan and int(plan[1]))
    return Answer("noted", claim_words.answer_noted(call.voice, reservation))


def decline(call: Call) -> Answer:
    reservation = claims.decline(call.turn, call.ask.person, *call.args.key_and_words())
    return Answer("noted", claim_words.answer_noted(call.voice, reservation))


def watch(call: Call) -> Answer:
    return Answer(
        "watching", watch_words.watching(call.voice, watches.watch(call.turn, call.ask.person, *call.args.wanted()))
    )


def unwatch(call: Call) -> Answer:
    call.args.nothing()
    watches.unwatch(call.turn, call.ask.person)
    return Answer("noted", watch_words.unwatched())


def mine(call: Call) -> Answer:
    call.args.nothing()
    own = call.turn.state.reservations_of(call.ask.person)
    return Answer("mine", lists.mine(call.voice, call.ask.person), _listed(call, own))


def schedule(call: Call) -> Answer:
    state, node = call.turn.state, call.args.node()
    waiting = [r for r in state.pending() if (r.place or r.request).node == node]
    found = [*state.reservations_on(node), *waiting] if node else list(state.reservations)
    return Answer("schedule", lists.schedule(call.voice, node, found), _listed(call, found))


def _listed(call: Call, found: Iterable[Reservation]) -> dict[str, object] | None:
    """Only the shell has a use for them."""
    if call.ask.node is None:
        return None
    return {"reservations": [for_programs(r, call.voice.zone) for r in sorted(found, key=lambda r: r.number)]}


def disk(call: Call) -> Answer:
    call.args.nothing()
    seen = nodes.drives_seen(call.voice)
    rows = [
        {"node": None if d.shared else node.name, "path": d.path, "used_mib": d.used_mib, "free_mib": d.free_mib}
        for node, d in seen
    ]
    own = call.turn.state.accounts_of(call.ask.person)
    names_their_home = any(account in own for _, drive in seen for account, _ in drive.homes)
    return Answer("disk", nodes.disk(call.voice, seen, call.ask.person), {"drives": rows}, private=names_their_home)


def link(call: Call) -> Answer:
    call.args.nothing()
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
    return Answer("link", accounts.code(call.voice, people.offer_link(call.turn, call.ask.person, code)), private=True)


def unlink(call: Call) -> Answer:
    return Answer("noted", accounts.unlinked(people.unlink(call.turn, call.ask.person, call.args.words() or None)))


def whoami(call: Call) -> Answer:
    call.args.nothing()
    data: dict[str, object] = {
        "name": call.voice.name(call.ask.person),
        "accounts": call.turn.state.accounts_of(call.ask.person),
    }
    return Answer("whoami", accounts.whoami(call.voice, call.ask.person), data, private=True)


def rules(call: Call) -> Answer:
    call.args.nothing()
    return Answer("rules", guide.rules(call.voice, call.ask.person))


def snooze(call: Call) -> Answer:
    turn, person, key = call.turn, call.ask.person, call.args.key()
    if key or (upkeep.warned(turn, person) and not episodes.snoozable(turn, person)):
        return Answer("snoozed", upkeep_words.snoozed(call.voice, upkeep.snooze(turn, person, key)))
    return Answer("snoozed", breach_words.snoozed(call.voice, episodes.snooze(turn, person)))


def wrong(call: Call) -> Answer:
    episodes.contest(call.turn, call.ask.person, call.args.words())
    return Answer("noted", breach_words.passed_on(call.voice))


def pause(call: Call) -> Answer:
    call.args.nothing()
    breaches.set_paused(call.turn, call.ask.person, paused=call.args.verb == "pause")
    return Answer("mode", breach_words.mode(call.voice))
