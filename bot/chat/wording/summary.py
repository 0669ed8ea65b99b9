"""The few words that say what a reservation is, how it stands, and what is in its way."""

from bot.chat.lengths import show_length
from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.hardware import described
from bot.chat.wording.voice import MOST_ROWS, Voice, gpus, listed, named_gpus
from bot.core.claims import NO_PLAN
from bot.core.downtime import Maintenance
from bot.core.hardware import spec_of
from bot.core.maintenance import displacing
from bot.core.refusals import Obstacles
from bot.core.reservation import Reservation, Slot, Status
from bot.core.state import by_start
from bot.core.upkeep import UNUSED

MOST_WINDOWS = 5


def what(reservation: Reservation) -> str:
    node = (reservation.place or reservation.request).node
    return gpus(reservation.gpus) + (f" on {node}" if node else "") + _model(reservation.place)


def _model(slot: Slot | None) -> str:
    return f" ({spec_of(slot.model).label})" if slot and slot.model else ""


def when(voice: Voice, reservation: Reservation) -> str:
    request = reservation.request
    if slot := reservation.place:
        return voice.span(slot.start, slot.end)
    if request.start:
        return voice.span(request.start, request.start + request.length)
    if request.until:
        return f"once approved, until {voice.dated(request.until)}"
    after = f"after {voice.dated(request.after)}" if request.after else "at the first free time"
    return f"{show_length(request.length)}, {'as soon as approved' if request.at_once else after}"


def in_brief(voice: Voice, reservation: Reservation) -> Fact:
    return Fact(reservation.key, f"{what(reservation)} · {when(voice, reservation)}")


def purpose(voice: Voice, reservation: Reservation) -> list[Fact]:
    request = reservation.request
    facts = [Fact("Deadline", voice.dated(request.deadline))] if request.deadline else []
    facts += [Fact("Needs", described(request.wanted))] if request.wanted else []
    return [*facts, Fact("For", request.note)] if request.note else facts


def status(voice: Voice, reservation: Reservation) -> str:
    by = voice.name(reservation.closed_by) if reservation.closed_by else None
    match reservation.status:
        case Status.PENDING:
            return "A claim, not booked yet" if reservation.claim else "Waiting for an admin's approval"
        case Status.ENDED:
            return f"Released by {by}" if by else "Released: unused" if reservation.reason == UNUSED else "Ended"
        case Status.CANCELLED if by:
            is_denied = not reservation.slot and reservation.closed_by != reservation.owner
            return f"{'Denied' if is_denied else 'Cancelled'} by {by}"
        case Status.CANCELLED if reservation.reason == NO_PLAN:
            return "Lapsed: no plan meets the deadline any more"
        case Status.CANCELLED:
            return f"Lapsed: not {'agreed' if reservation.claim else 'approved'} in time"
    labels = ["Active" if reservation.status is Status.ACTIVE else "Scheduled"]
    if reservation.room.displaced_by:
        labels.append("clashes with maintenance")
    if reservation.short_notice:
        labels.append("short notice")
    if reservation.moved_for:
        labels.append(f"moved for {reservation.moved_for}'s deadline")
    if approver := reservation.approved_by:
        labels.append(
            "self-approved as admin" if approver == reservation.owner else f"approved by {voice.name(approver)}"
        )
    return " · ".join(labels)


def as_it_is_now(voice: Voice, title: str, reservation: Reservation) -> View:
    """For a card that no longer asks anything of its reader."""
    return view(title, in_brief(voice, reservation), Fact("Status", status(voice, reservation)))


def is_over(voice: Voice, reservation: Reservation) -> View:
    ending = "cancelled" if reservation.status is Status.CANCELLED else "over"
    return as_it_is_now(voice, f"{reservation.key} is {ending}", reservation)


def give_up_button(reservation: Reservation, *, named: bool = False) -> Button:
    verb = "release" if reservation.status is Status.ACTIVE else "cancel"
    return Button(f"{verb.title()} {reservation.key}" if named else verb.title(), f"/{verb} {reservation.key}")


def object_button(reservation: Reservation) -> Button:
    return Button("Object", f"/object {reservation.key}", asks="Why? The lab will see this")


def slot_title(voice: Voice, slot: Slot) -> str:
    return f"{slot.node}{_model(slot)}, {'now' if slot.start <= voice.turn.now else voice.at(slot.start)}"


def what_is_out(window: Maintenance) -> str:
    return f"{named_gpus(window.gpus)} of {window.node}" if window.gpus else window.node


def when_out(voice: Voice, window: Maintenance) -> str:
    if not window.is_open_ended:
        return voice.span(window.start, window.end)
    return f"from {voice.dated(window.start)} until further notice"


def maintenance_row(voice: Voice, window: Maintenance) -> Fact:
    parts = window.key, what_is_out(window), when_out(voice, window), window.reason
    return Fact("Maintenance", " · ".join(filter(None, parts)))


def displaced_by(voice: Voice, reservation: Reservation) -> list[Fact]:
    windows = displacing(voice.turn, reservation) if reservation.live else []
    return [maintenance_row(voice, window) for window in windows[:MOST_WINDOWS]]


def in_the_way(voice: Voice, found: Obstacles) -> list[Block]:
    rows: list[Block] = [maintenance_row(voice, window) for window in found.maintenance[:MOST_WINDOWS]]
    rows += [
        Fact(voice.name(other.owner), f"{other.key} · {what(other)} · {when(voice, other)}")
        for other in by_start(found.reservations + found.own_limit)[:MOST_ROWS]
    ]
    rows += [
        Fact(voice.name(other.owner), f"{other.key} · a deadline claim, whose places are held until it is settled")
        for other in found.claims
    ]
    jobs = found.jobs[:MOST_ROWS]
    rows += [Fact(voice.name(holder), f"running on {gpus(count)} of {node}") for node, holder, count in jobs]
    lines: list[Block] = [Line("In the way:"), *rows[:MOST_ROWS]] if rows else []
    if found.most is not None:
        whose = "Your reservations there" if voice.turn.policy.tiers else "One person's reservations"
        lines.append(Line(f"{whose} may total {gpus(found.most)} at a time.", "quiet"))
    if found.rest:
        rest = show_length(found.rest)
        lines.append(Line(f"A burst past the limit lasts {rest} at most, and the next is {rest} later.", "quiet"))
    if found.stale:
        lines.append(Line(f"Not reporting, so I can't tell what is running: {listed(found.stale[:MOST_ROWS])}."))
    if found.too_far:
        lines.append(Line(f"A reservation may start at most {show_length(voice.turn.policy.horizon)} ahead."))
    return lines
