"""A deadline claim, as its maker, those whom it would move and the channel see it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.chat.lengths import show_length
from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.summary import as_it_is_now, in_brief, in_the_way, purpose, slot_title
from bot.chat.wording.voice import Voice, gpus, listed
from bot.core.claims import answer_due, last_call, missed, way_to_meet
from bot.core.refusals import DeadlineMissed
from bot.core.reservation import Claim, Move, Request, Reservation, Slot, Status

_ANSWERS = {
    "awaited": "no answer yet",
    "accepted": "accepted",
    "consented by silence": "agreed by silence",
    "declined": "declined",
    "silent": "did not answer",
}


def awaited(reservation: Reservation) -> list[str]:
    claim = reservation.open_claim
    return list(dict.fromkeys(move.owner for move in claim.moves if move.answer == "awaited")) if claim else []


def plan(voice: Voice, reservation: Reservation, *, with_purposes: bool = False) -> list[Block]:
    claim = reservation.claim
    if claim is None or not claim.moves or reservation.status is Status.CANCELLED:
        return []
    blocks: list[Block] = [
        Line(f"To meet the deadline, this {'has moved' if reservation.slot else 'would move'}", "heading")
    ]
    for move in claim.moves:
        answer = _ANSWERS[move.answer] + (f": {move.words}" if move.words else "")
        if reservation.slot and not move.is_agreed:
            answer = "by an admin's decision"
        blocks.append(Fact(f"{move.key} {voice.name(move.owner)}", f"{_shift(voice, move)} · {answer}"))
        if with_purposes and (other := voice.turn.state.reservations.get(move.key)):
            blocks += (Fact(f"↳ {fact.label}", fact.value) for fact in purpose(voice, other))
    return blocks


def next_steps(voice: Voice, reservation: Reservation) -> list[str]:
    claim = reservation.open_claim
    if claim is None:
        return []
    if claim.disputed:
        return [f"{voice.admins()} to decide by {voice.at(claim.first_start)}."]
    due = _answers_due(voice, claim, claim.moves)
    return [f"{listed([voice.name(owner) for owner in awaited(reservation)])} to answer by {voice.at(due)}."]


def answer_buttons(reservation: Reservation) -> list[Button]:
    key, claim = reservation.key, reservation.open_claim
    if claim is None:
        return []
    accept = Button("Accept", f"/accept {key}" + (f" plan {claim.edition}" if claim.edition > 1 else ""))
    return [accept, Button("Decline", f"/decline {key}", asks="Why? The lab will see this")]


def conflict(voice: Voice, reservation: Reservation, reader: str) -> View:
    claim, claimant = reservation.claim, voice.name(reservation.owner)
    moves = claim.moves_of(reader) if claim else []
    if claim is None or not moves or reservation.status is Status.CANCELLED:
        return as_it_is_now(voice, f"{claimant} no longer needs you to move", reservation)
    if reservation.slot:
        return view(f"{claimant}'s {reservation.key} is settled", *_new_times(voice, moves))
    answer = next((move.answer for move in moves if not move.is_agreed), moves[0].answer)
    accept, decline = answer_buttons(reservation)
    return view(
        f"Could your {listed([move.key for move in moves])} start later? {claimant} has a deadline",
        *(fact for move in moves for fact in _proposal(voice, move)),
        Line(f"{claimant}'s claim", "heading"),
        in_brief(voice, reservation),
        *purpose(voice, reservation),
        Line(_where_it_stands(voice, reservation, claim, moves, answer), "quiet"),
        accept if answer != "accepted" else None,
        decline if answer != "declined" else None,
        tone="warning" if answer == "awaited" else "plain",
    )


def answer_noted(voice: Voice, reservation: Reservation) -> View:
    if reservation.slot:
        return view(f"Thank you. {reservation.key} is booked, and I've sent you your new time.", tone="good")
    return view(" ".join(["Noted. Next:", *next_steps(voice, reservation)]) if reservation.live else "Noted.")


def moved(voice: Voice, reservation: Reservation, reader: str) -> View:
    moves = reservation.claim.moves_of(reader) if reservation.claim else []
    how = {"accepted": "Thank you for making room.", "consented by silence": "There was no answer, so I went ahead."}
    return view(
        f"Your {listed([move.key for move in moves])} now {'starts' if len(moves) == 1 else 'start'} later",
        *_new_times(voice, moves),
        Line(
            f"This is for {voice.name(reservation.owner)}'s deadline, {reservation.key}. "
            + how.get(moves[0].answer, f"{voice.name(reservation.approved_by)} decided it."),
            "quiet",
        ),
    )


def granted(voice: Voice, reservation: Reservation, reader: str) -> View:
    title = f"Your {reservation.key} is booked, in time for its deadline"
    return view(
        title, in_brief(voice, reservation), *purpose(voice, reservation), *plan(voice, reservation), tone="good"
    )


def failed(voice: Voice, reservation: Reservation, reader: str) -> View:
    turn, title = voice.turn.for_offers(), f"Your claim {reservation.key} has lapsed, and nothing has moved"
    request = reservation.request
    if request.start and request.start <= turn.now:
        request = replace(request, start=None)
    again = replace(reservation, request=request, asked_at=turn.now)
    way = way_to_meet(turn, again)
    if way is None:
        refusal = deadline_missed(voice, missed(turn, again))
        return view(title, "No other plan meets the deadline.", *refusal.blocks, *refusal.buttons, tone="warning")
    slot, moves = (way.slot, way.moves) if isinstance(way, Claim) else (way, ())
    return view(
        title,
        Fact("Next plan", f"{slot.node}, {voice.span(slot.start, slot.end)}"),
        *(Fact(f"{move.key} {voice.name(move.owner)}", _shift(voice, move)) for move in moves),
        Button("Claim this" if moves else "Book this", voice.typed_request(request)),
        tone="warning",
    )


def deadline_missed(voice: Voice, error: DeadlineMissed) -> View:
    request, earliest, fewer, found = error.request, error.earliest, error.fewer, error.obstacles
    assert request.deadline
    owners = dict.fromkeys(voice.name(r.owner) for r in found.reservations + found.claims)
    ask = f"You could ask {listed(list(owners)[:3])}, or {voice.admins()}." if owners else None

    def offer(title: str, slot: Slot, *, in_time: bool) -> Button:
        deadline = request.deadline if in_time else None
        wanted = Request(
            slot.gpus,
            request.length,
            slot.node,
            slot.start,
            deadline=deadline,
            note=request.note,
            wanted=request.wanted,
        )
        return Button(title, voice.typed_request(wanted))

    return view(
        f"{gpus(request.gpus)} for {show_length(request.length)} can't end by {voice.dated(request.deadline)}",
        Fact("Earliest end", f"{voice.dated(earliest.end)} on {earliest.node}") if earliest else None,
        Fact("In time", f"{gpus(fewer.gpus)} at most, on {fewer.node}" if fewer else "Not even with fewer GPUs"),
        *in_the_way(voice, found),
        ask,
        offer(slot_title(voice, earliest), earliest, in_time=False) if earliest else None,
        offer(f"{gpus(fewer.gpus)} on {slot_title(voice, fewer)}", fewer, in_time=True) if fewer else None,
        None if earliest or fewer else Button("See the schedule", "/schedule"),
    )


def _shift(voice: Voice, move: Move) -> str:
    return f"{voice.at(move.old.start)} → {voice.at(move.new.start)}"


def _proposal(voice: Voice, move: Move) -> list[Fact]:
    return [
        Fact(move.key, f"{gpus(move.old.gpus)} on {move.old.node}"),
        Fact("Booked", voice.span(move.old.start, move.old.end)),
        Fact("Proposed", f"{voice.span(move.new.start, move.new.end)} ({show_length(move.delay)} later)"),
    ]


def _new_times(voice: Voice, moves: list[Move]) -> list[Fact]:
    return [Fact(m.key, f"{gpus(m.new.gpus)} on {m.new.node} · {voice.span(m.new.start, m.new.end)}") for m in moves]


def _where_it_stands(voice: Voice, reservation: Reservation, claim: Claim, moves: list[Move], answer: str) -> str:
    if answer != "awaited" or claim.disputed:
        return " ".join([f"You: {_ANSWERS[answer]}. Next:", *next_steps(voice, reservation)])
    due = _answers_due(voice, claim, moves)
    if due < last_call(claim) and all(move.silence_consents for move in moves if move.answer == "awaited"):
        return f"If you haven't answered by {voice.at(due)}, I'll take that as a yes."
    return f"Please answer by {voice.at(due)}. After that the admins are asked."


def _answers_due(voice: Voice, claim: Claim, moves: Sequence[Move]) -> datetime:
    """Taking a message that is still on its way to arrive now."""
    turn = voice.turn
    told = (replace(move, silence=move.silence.started(turn.now)) for move in moves)
    return min([last_call(claim), *(answer_due(turn, move) for move in told)])
