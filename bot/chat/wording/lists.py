"""The answers to /mine and /schedule."""

from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest

from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.accounts import not_linked
from bot.chat.wording.claims import awaited
from bot.chat.wording.maintenance import rows as maintenance_rows
from bot.chat.wording.objections import awaits_owner
from bot.chat.wording.room import adopt_button
from bot.chat.wording.summary import give_up_button, what, when
from bot.chat.wording.timeline import timelines
from bot.chat.wording.voice import MOST_BUTTONS, MOST_ROWS, Voice, and_more, named_gpus, paste_line
from bot.chat.wording.watches import UNWATCH, wanted
from bot.core.clock import FOREVER
from bot.core.reservation import Reservation, Status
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
    buttons = [give_up_button(reservation, named=True) for reservation in shown]
    for node in state.nodes_held_by(person)[:MOST_ROWS]:
        if node.known and (held := [use.gpu for use in uses_of(voice.turn, person, node)]):
            blocks.append(Fact("Using", f"{named_gpus(held)} on {node.name}"))
        if adopt := adopt_button(voice, person, node):
            buttons.insert(0, replace(adopt, title=adopt.title.replace("mine", node.name)))
    if watches := [watch for watch in state.watches.tagged(f"of {person}") if not watch.found_on][:MOST_ROWS]:
        blocks += (Fact("Watching", f"for {wanted(watch)}, until {voice.at(watch.expires_at)}") for watch in watches)
        buttons.insert(0, UNWATCH)
    for claim, _ in state.open_claims():
        if person in awaited(claim):
            blocks.append(Fact("To answer", f"{claim.key}, {voice.name(claim.owner)}'s claim: /accept or /decline"))
    accounts = state.accounts_of(person)
    blocks += [Line(f"Your Unix account: {', '.join(accounts)}", "quiet")] if accounts else not_linked().blocks
    buttons[:0] = () if accounts else not_linked().buttons
    return view("Your reservations" if shown else "You have no reservations", *blocks, *buttons[:MOST_BUTTONS])


def schedule(voice: Voice, node: str | None, found: list[Reservation]) -> View:
    where = f" on {node}" if node else ""
    rows = (Fact(f"{r.key} {voice.name(r.owner)}", _row(voice, r)) for r in _soonest(found))
    return view(
        f"Reservations{where}" if found else f"Nothing is reserved{where}",
        *timelines(voice, node, found),
        *maintenance_rows(voice, node, within=None),
        *rows,
        and_more(len(found)),
        Button("Dashboard", "/dashboard") if voice.turn.policy.url else None,
    )


def _soonest(reservations: Iterable[Reservation]) -> list[Reservation]:
    return nsmallest(MOST_ROWS, reservations, key=lambda r: (slot.start if (slot := r.place) else FOREVER, r.number))


def _row(voice: Voice, reservation: Reservation) -> str:
    request, waiting = reservation.request, "a claim" if reservation.claim else "waiting for approval"
    parts = [
        what(reservation),
        when(voice, reservation),
        {Status.PENDING: waiting, Status.ACTIVE: "active"}.get(reservation.status),
        f"deadline {voice.at(request.deadline)}" if request.deadline else None,
        "clashes with maintenance" if reservation.room.displaced_by else None,
        "objected to" if awaits_owner(reservation) else None,
        request.note,
    ]
    return " · ".join(filter(None, parts))
