"""The answers to /mine and /schedule."""

from collections.abc import Iterable
from heapq import nsmallest

from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.reservations import not_linked, what, when
from bot.chat.wording.voice import MOST_BUTTONS, MOST_ROWS, Voice, and_more, named_gpus, paste_line
from bot.core.clock import FOREVER
from bot.core.model import Reservation, Status
from bot.core.usage import uses_of


def mine(voice: Voice, person: str) -> View:
    state = voice.turn.state
    everything = state.reservations_of(person)
    shown = _soonest(everything)
    blocks: list[Block | None] = []
    for reservation in shown:
        blocks.append(Fact(reservation.key, _row(voice, reservation)))
        if reservation.indices:
            blocks.append(paste_line(state.nodes[reservation.placed.node], reservation.indices))
    blocks.append(and_more(len(everything)))
    for node in state.nodes_held_by(person)[:MOST_ROWS]:
        if node.known and (held := [use.gpu for use in uses_of(voice.turn, person, node)]):
            blocks.append(Fact("Using", f"{named_gpus(held)} on {node.name}"))
    accounts = state.accounts_of(person)
    blocks += [Line(f"Your Unix account: {', '.join(accounts)}", "quiet")] if accounts else not_linked(voice).blocks
    buttons = [
        Button(f"{verb.title()} {reservation.key}", f"/{verb} {reservation.key}")
        for reservation in shown[:MOST_BUTTONS]
        for verb in ["release" if reservation.status is Status.ACTIVE else "cancel"]
    ]
    return view("Your reservations" if shown else "You have no reservations", *blocks, *buttons)


def schedule(voice: Voice, node: str | None) -> View:
    found = [r for r in voice.turn.state.reservations if node is None or (r.slot or r.request).node == node]
    where = f" on {node}" if node else ""
    rows = (Fact(f"{r.key} {voice.name(r.owner)}", _row(voice, r)) for r in _soonest(found))
    return view(f"Reservations{where}" if found else f"Nothing is reserved{where}", *rows, and_more(len(found)))


def _soonest(reservations: Iterable[Reservation]) -> list[Reservation]:
    return nsmallest(MOST_ROWS, reservations, key=lambda r: (r.slot.start if r.slot else FOREVER, r.number))


def _row(voice: Voice, reservation: Reservation) -> str:
    state = {Status.PENDING: "waiting for approval", Status.ACTIVE: "active"}.get(reservation.status)
    return " · ".join(filter(None, [what(reservation), when(voice, reservation), state, reservation.request.note]))
