"""A reservation's card, and the messages about it."""

from dataclasses import replace

from bot.chat.lengths import show_length
from bot.chat.views import Block, Button, Fact, Line, Tone, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, gpus, listed, named_gpus, paste_line
from bot.core import planner
from bot.core.booking import could_start_now, need_of
from bot.core.life import lapses_at
from bot.core.model import Reservation, Status
from bot.core.refusals import Obstacles

_TONES: dict[Status, Tone] = {Status.SCHEDULED: "good", Status.ACTIVE: "good"}


def what(reservation: Reservation) -> str:
    node = (reservation.slot or reservation.request).node
    return gpus(reservation.gpus) + (f" on {node}" if node else "")


def when(voice: Voice, reservation: Reservation) -> str:
    request, slot = reservation.request, reservation.slot
    if slot:
        return voice.span(slot.start, slot.end)
    if request.start:
        return voice.span(request.start, request.start + request.length)
    if request.until:
        return f"once approved, until {voice.dated(request.until)}"
    after = f"after {voice.dated(request.after)}" if request.after else "at the first free time"
    return f"{show_length(request.length)}, {'as soon as approved' if request.at_once else after}"


def card(voice: Voice, reservation: Reservation) -> View:
    """The announcement, which is edited in place for as long as the reservation lives."""
    return view(
        f"{reservation.key} · {what(reservation)}",
        Fact("Who", voice.name(reservation.owner), mention=reservation.owner),
        Fact("When", when(voice, reservation)),
        Fact("For", reservation.request.note) if reservation.request.note else None,
        Fact("Status", _status(voice, reservation)),
        *(Line(caveat, "quiet") for caveat in _caveats(voice, reservation)),
        *_owners_buttons(voice, reservation),
        tone=_TONES.get(reservation.status, "plain"),
    )


def booked(voice: Voice, reservation: Reservation) -> View:
    """The answer to whoever asked somewhere other than the channel. It is not kept up to date, so it stays brief."""
    opening = "Sent to the admins as" if reservation.status is Status.PENDING else "Booked"
    return view(
        f"{opening} {reservation.key}: {what(reservation)}",
        when(voice, reservation),
        *(Line(caveat, "quiet") for caveat in _caveats(voice, reservation)),
        Line("It is announced in the channel.", "quiet"),
        *_owners_buttons(voice, reservation),
        tone="good",
    )


def asked(voice: Voice, requests: list[Reservation]) -> View:
    return view(f"I've asked {voice.admins()}: see {listed([request.key for request in requests])} in the channel.")


def changed(voice: Voice, reservation: Reservation) -> View:
    if reservation.live:
        return view(f"{reservation.key} is set: {what(reservation)}, {when(voice, reservation)}.", tone="good")
    return view(
        f"{reservation.key} is {'released' if reservation.status is Status.ENDED else 'cancelled'}.", tone="good"
    )


def decided(voice: Voice, reservation: Reservation) -> View:
    """To the owner, when an admin or the clock has changed their reservation."""
    moved_since = reservation.live and not reservation.approved_by
    return view(
        f"An update on your {reservation.key}: {what(reservation)}",
        Fact("When", when(voice, reservation)),
        Fact("Status", "Moved by an admin" if moved_since else _status(voice, reservation)),
        Fact("Why", reservation.reason) if reservation.reason else None,
        tone=_TONES.get(reservation.status, "plain"),
    )


def starting(voice: Voice, reservation: Reservation) -> View:
    slot = reservation.placed
    if not reservation.live:
        return view(f"{reservation.key} is over", Line(f"{what(reservation)}, {when(voice, reservation)}", "quiet"))
    short = reservation.gpus - len(reservation.indices)
    return view(
        f"{reservation.key} has started on {slot.node}",
        f"Use {named_gpus(reservation.indices)} until {voice.at(slot.end)}:" if reservation.indices else None,
        paste_line(voice.turn.state.nodes[slot.node], reservation.indices) if reservation.indices else None,
        f"Other people's jobs leave you {gpus(short)} short for now." if short else None,
        Button("Release", f"/release {reservation.key}"),
        tone="good",
    )


def approval_request(voice: Voice, reservation: Reservation) -> View:
    turn, request, key = voice.turn, reservation.request, reservation.key
    if reservation.status is not Status.PENDING:
        return replace(card(voice, reservation), buttons=())
    need = replace(need_of(turn, reservation, request), approved=True)
    slot = planner.place(turn, need, request, reservation.asked_at)
    too_many = request.extra or request.gpus > turn.policy.max_gpus
    limit = gpus(turn.policy.max_gpus) if too_many else f"{turn.policy.max_booked:g} GPU-hours"
    return view(
        f"{voice.name(reservation.owner)} asks for {what(reservation)}",
        Fact("When", when(voice, reservation)),
        Fact("For", request.note) if request.note else None,
        "They are using these already, and are over the limit." if request.extra else None,
        Fact("Fits", f"{slot.node}, {voice.span(slot.start, slot.end)}" if slot else "Not as asked"),
        *([] if slot else in_the_way(voice, planner.obstacles(turn, need, request, reservation.asked_at))),
        Line(f"This passes the limit of {limit}. Unanswered, it lapses {voice.at(lapses_at(reservation))}.", "quiet"),
        Button("Approve", f"/approve {key}"),
        Button("Deny", f"/deny {key}", asks="Why? (optional)"),
        tone="warning",
    )


def in_the_way(voice: Voice, found: Obstacles) -> list[Block]:
    rows: list[Block] = [
        Fact(voice.name(other.owner), f"{other.key} · {what(other)} · {when(voice, other)}")
        for other in sorted(found.reservations + found.own_limit, key=lambda other: other.placed.start)
    ]
    rows += [Fact(voice.name(holder), f"running on {gpus(count)} of {node}") for node, holder, count in found.jobs]
    lines: list[Block] = [Line("In the way:"), *rows[:MOST_ROWS]] if rows else []
    if found.own_limit:
        lines.append(
            Line(f"One person's reservations may total {gpus(voice.turn.policy.max_gpus)} at a time.", "quiet")
        )
    if found.stale:
        lines.append(Line(f"Not reporting, so I can't tell what is running: {listed(found.stale[:MOST_ROWS])}."))
    if found.too_far:
        lines.append(Line(f"A reservation may start at most {show_length(voice.turn.policy.horizon)} ahead."))
    return lines


def not_linked(voice: Voice) -> View:
    return view(
        "I can't tell which jobs are yours yet",
        f"No Unix account is linked to you. Send your account's name to {voice.admins()}, who can link it.",
    )


def _status(voice: Voice, reservation: Reservation) -> str:
    by = voice.name(reservation.closed_by) if reservation.closed_by else None
    match reservation.status:
        case Status.PENDING:
            return "Waiting for an admin's approval"
        case Status.ENDED:
            return f"Released by {by}" if by else "Ended"
        case Status.CANCELLED:
            return f"Cancelled by {by}" if by else "Lapsed: not approved in time"
    labels = ["Active" if reservation.status is Status.ACTIVE else "Scheduled"]
    if reservation.short_notice:
        labels.append("short notice")
    if approver := reservation.approved_by:
        labels.append(
            "self-approved as admin" if approver == reservation.owner else f"approved by {voice.name(approver)}"
        )
    return " · ".join(labels)


def _caveats(voice: Voice, reservation: Reservation) -> list[str]:
    if reservation.status is not Status.SCHEDULED:
        return []
    node = voice.turn.state.nodes[reservation.placed.node]
    caveats = ["Depends on running jobs: some must end before it starts."] if reservation.depends_on_jobs else []
    return caveats if node.known else [*caveats, f"Warning: {node.name} is not reporting, and may be down."]


def _owners_buttons(voice: Voice, reservation: Reservation) -> list[Button]:
    key, request = reservation.key, reservation.request
    if not reservation.live:
        return []
    if reservation.status is Status.ACTIVE or (reservation.slot and reservation.slot.start <= voice.turn.now):
        return [Button("Release", f"/release {key}")]
    waits_for_notice = reservation.slot and not request.start and not request.after
    start_now = (
        [Button("Start now", f"/move {key} now")]
        if waits_for_notice and could_start_now(voice.turn, reservation)
        else []
    )
    return [*start_now, Button("Cancel", f"/cancel {key}")]
