"""What admins are asked to decide: a large request, or a dispute."""

from dataclasses import replace

from bot.chat.lengths import show_length
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording import claims, objections
from bot.chat.wording.summary import as_it_is_now, in_brief, in_the_way, purpose, slot_title, status, what, when
from bot.chat.wording.voice import MOST_ROWS, Voice, gpus
from bot.core import planner
from bot.core.capacity import Need
from bot.core.claims import LATELY, recent_claims
from bot.core.clock import DAY, HOUR, floor_minute
from bot.core.life import lapses_at
from bot.core.limits import limit_of
from bot.core.placing import (
    as_approved,
    beside,
    hours_left,
    is_short_notice,
    is_too_many,
    limit_on,
    need_of,
    obstacles_to,
)
from bot.core.reservation import Reservation, Slot, Status


def request(voice: Voice, reservation: Reservation, reader: str) -> View:
    turn, asked, key = voice.turn, reservation.request, reservation.key
    title = f"{voice.name(reservation.owner)} asks for {what(reservation)}"
    if reservation.status is not Status.PENDING:
        return as_it_is_now(voice, f"{voice.name(reservation.owner)}'s request is settled", reservation)
    need = need_of(turn, as_approved(turn, reservation, asked, reader), asked)
    slot = planner.place(turn, need, asked, reservation.asked_at)
    offers = [] if slot else planner.offers(turn, need, asked, reservation.asked_at, fewer_too=True)
    too_many = is_too_many(turn, reservation, asked)
    limit = (
        gpus(limit_of(turn, reservation.owner, asked.node).gpus if asked.extra else limit_on(turn, reservation, asked))
        if too_many
        else f"{turn.policy.max_booked:g} GPU-hours"
    )
    return view(
        title,
        Fact("When", when(voice, reservation)),
        *purpose(voice, reservation),
        "They are using these already, and are over the limit." if asked.extra else None,
        Fact("Fits", f"{slot.node}, {voice.span(slot.start, slot.end)}" if slot else "Not as asked"),
        *([] if slot else in_the_way(voice, obstacles_to(turn, need, asked, reservation.asked_at))),
        *(
            Fact("On top of", f"their {r.key}, {what(r)}")
            for r in (beside(turn, reservation, slot.start, slot.end)[:MOST_ROWS] if slot else ())
        ),
        *objections.exchange(voice, reservation),
        Line(f"This passes the limit of {limit}. Unanswered, it lapses {voice.at(lapses_at(reservation))}.", "quiet"),
        Button("Approve", f"/approve {key}"),
        *(
            _trims(voice, reservation, need, slot.node)
            if slot
            else (approve_button(voice, reservation, offer) for offer in offers)
        ),
        Button("Deny", f"/deny {key}", asks="Why? (optional)"),
        tone="warning",
    )


def approve_button(voice: Voice, reservation: Reservation, slot: Slot) -> Button:
    title = (
        slot_title(voice, slot) if slot.gpus == reservation.gpus else f"{gpus(slot.gpus)} on {slot_title(voice, slot)}"
    )
    length = slot.end - floor_minute(slot.start)
    size = gpus(slot.gpus).lower() + ("" if length == reservation.request.length else f" {show_length(length)}")
    return Button(title, f"/approve {reservation.key} {size} {voice.typed_slot(slot)}")


def approval_moved(voice: Voice, reservation: Reservation, reader: str) -> View:
    return view(
        f"{voice.name(reservation.owner)} has moved what you approved",
        in_brief(voice, reservation),
        Line("It is no larger or longer, and it displaces nobody.", "quiet"),
    )


def dispute(voice: Voice, reservation: Reservation, reader: str) -> View:
    key, claim = reservation.key, reservation.open_claim
    objectors = [o.by for o in reservation.objections if o.stage == "disputed" and reservation.live]
    if not is_disputed(reservation):
        return as_it_is_now(voice, f"{key} needs no decision now", reservation)
    moves = claim.moves if claim else ()
    parties = dict.fromkeys([reservation.owner, *(move.owner for move in moves), *objectors])
    involved = [reservation, *filter(None, (voice.turn.state.reservations.get(move.key) for move in moves))]
    if claim and claim.disputed:
        closing = f"Nothing moves until you decide. Undecided, the claim lapses {voice.at(claim.first_start)}."
        buttons = [
            Button("Approve the claim", f"/approve {key}"),
            Button("Deny", f"/deny {key}", asks="Why? (optional)"),
        ]
    else:
        closing = f"{key} stands unless you or {voice.name(reservation.owner)} change it."
        buttons = [objections.keep_button(reservation), *objections.ways_out_buttons(voice, reservation)]
    return view(
        f"Please decide on {voice.name(reservation.owner)}'s {key}",
        in_brief(voice, reservation),
        *purpose(voice, reservation),
        Fact("Status", status(voice, reservation)),
        *claims.plan(voice, reservation, with_purposes=True),
        *objections.exchange(voice, reservation),
        Line("Background", "heading"),
        *(Fact(voice.name(person), _background(voice, person, involved)) for person in parties),
        Line(closing, "quiet"),
        *buttons,
        tone="warning",
    )


def is_disputed(reservation: Reservation) -> bool:
    claim = reservation.open_claim
    return reservation.live and (
        bool(claim and claim.disputed) or any(o.stage == "disputed" for o in reservation.objections)
    )


def _background(voice: Voice, person: str, involved: list[Reservation]) -> str:
    count = len(recent_claims(voice.turn, person))
    notice = [f"{r.key} gave {_notice(voice, r)} notice" for r in involved if r.owner == person]
    return " · ".join([*notice, f"{count or 'no'} claim{'' if count == 1 else 's'} in {LATELY // DAY} days"])


def _notice(voice: Voice, reservation: Reservation) -> str:
    policy, claim = voice.turn.policy, reservation.open_claim
    if claim:
        return "short" if is_short_notice(policy, claim.slot, reservation.asked_at) else "full"
    return "short" if reservation.short_notice else "full"


def _trims(voice: Voice, reservation: Reservation, need: Need, fits_on: str) -> list[Button]:
    """Of a request that fits whole: to halfway, and to the limit that it passes."""
    turn, asked, key = voice.turn, reservation.request, reservation.key
    limit = 1 if asked.extra else limit_on(turn, reservation, asked)
    sizes = dict.fromkeys(size for size in ((asked.gpus + limit) // 2, limit) if 0 < size < asked.gpus)
    buttons = [
        Button(f"Trim to {size}", f"/approve {key} {gpus(size).lower()}")
        for size in sizes
        if any(
            planner.place(turn, replace(need, gpus=size), replace(asked, gpus=size, node=node), reservation.asked_at)
            for node in (fits_on, asked.node)  # which mostly saves a search of the cluster
        )
    ]
    hours = int(hours_left(turn, reservation.owner, reservation) / asked.gpus)
    if 0 < hours < asked.length / HOUR:
        buttons.append(Button(f"Trim to {show_length(hours * HOUR)}", f"/approve {key} {show_length(hours * HOUR)}"))
    return buttons
