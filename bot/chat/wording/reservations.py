"""A reservation's card, and the answers to booking and changing one."""

from dataclasses import replace

from bot.chat.views import Button, Fact, Line, Tone, View, view
from bot.chat.wording import claims, objections
from bot.chat.wording.summary import displaced_by, give_up_button, object_button, purpose, status, what, when
from bot.chat.wording.voice import Voice, gpus, listed
from bot.core.changes import could_start_now
from bot.core.maintenance import most_left_for
from bot.core.reservation import Reservation, Status

_TONES: dict[Status, Tone] = {Status.SCHEDULED: "good", Status.ACTIVE: "good"}


def card(voice: Voice, reservation: Reservation, reader: str = "") -> View:
    """The announcement, which shows any negotiation, and is edited in place for as long as the reservation lives."""
    to_act = [*claims.next_steps(voice, reservation), *objections.next_steps(voice, reservation)]
    if reservation.status is Status.PENDING and not reservation.claim:
        to_act.insert(0, f"{voice.admins()} to approve or deny.")
    return view(
        f"{reservation.key} · {what(reservation)}",
        Fact("Who", voice.name(reservation.owner), mention=reservation.owner),
        Fact("When", when(voice, reservation)),
        *purpose(voice, reservation),
        Fact("Status", status(voice, reservation)),
        *displaced_by(voice, reservation),
        Fact("Next", " ".join(to_act)) if to_act else None,
        *_caveats(voice, reservation),
        *claims.plan(voice, reservation),
        *objections.exchange(voice, reservation),
        *claims.answer_buttons(reservation),
        objections.keep_button(reservation) if objections.awaits_owner(reservation) else None,
        *_owners_buttons(voice, reservation),
        object_button(reservation) if reservation.live else None,
        tone=_TONES.get(reservation.status, "plain"),
    )


def mention(voice: Voice, reservation: Reservation, reader: str) -> View:
    """A reply in the card's thread, since a mention that is edited into a card notifies nobody."""
    asked = [Fact("To answer", voice.name(owner), mention=owner) for owner in claims.awaited(reservation)]
    titles = [f"{voice.name(reservation.owner)} has a deadline, and asks you to start later"] if asked else []
    if objectors := objections.awaits_owner(reservation):
        titles.append(
            f"{listed([voice.name(by) for by in objectors])} {'objects' if len(objectors) == 1 else 'object'}"
        )
        asked.append(Fact("To answer", voice.name(reservation.owner), mention=reservation.owner))
    return view(f"{reservation.key}: {'; '.join(titles)}", *asked)


def booked(voice: Voice, reservation: Reservation) -> View:
    """The answer to whoever asked somewhere other than the channel. It is not kept up to date, so it stays brief."""
    opening = "Booked" if reservation.slot else "Claimed as" if reservation.claim else "Sent to the admins as"
    return view(
        f"{opening} {reservation.key}: {what(reservation)}",
        when(voice, reservation),
        *(fact for fact in purpose(voice, reservation) if fact.label != "For"),
        *_caveats(voice, reservation),
        *claims.plan(voice, reservation),
        "It is not booked until they agree. I'll tell you when it is settled." if reservation.open_claim else None,
        Line("It is announced in the channel.", "quiet"),
        *_owners_buttons(voice, reservation),
        tone="good",
    )


def asked(voice: Voice, requests: list[Reservation]) -> View:
    return view(f"I've asked {voice.admins()}: see {listed([request.key for request in requests])} in the channel.")


def changed(voice: Voice, reservation: Reservation) -> View:
    if reservation.open_claim:
        return view(
            f"{reservation.key}'s plan no longer fits, so I've made a new one.", *claims.plan(voice, reservation)
        )
    if reservation.live:
        return view(
            f"{reservation.key} is set: {what(reservation)}, {when(voice, reservation)}.",
            *_still_displaced(voice, reservation),
            tone="good",
        )
    return view(
        f"{reservation.key} is {'released' if reservation.status is Status.ENDED else 'cancelled'}.", tone="good"
    )


def _still_displaced(voice: Voice, reservation: Reservation) -> list[Fact]:
    is_enough = reservation.room.displaced_by and most_left_for(voice.turn, reservation) >= reservation.gpus
    return [] if is_enough else displaced_by(voice, reservation)


def decided(voice: Voice, reservation: Reservation, reader: str) -> View:
    """To the owner, when an admin or the clock has changed their reservation."""
    request, slot = reservation.request, reservation.slot
    differs = slot and reservation.live and (slot.gpus != request.gpus or request.node not in (None, slot.node))
    has_lapsed = not reservation.live and reservation.closed_by is None
    again = replace(request, start=None, until=None, after=None, deadline=None)
    return view(
        f"An update on your {reservation.key}: {what(reservation)}",
        Fact("When", when(voice, reservation)),
        Fact("Asked for", gpus(request.gpus) + (f" on {request.node}" if request.node else "")) if differs else None,
        Fact(
            "Status",
            "Changed by an admin" if reservation.live and not reservation.approved_by else status(voice, reservation),
        ),
        Fact("Why", reservation.reason) if reservation.reason else None,
        Button("Ask again", voice.typed_request(again)) if has_lapsed and not request.extra else None,
        tone=_TONES.get(reservation.status, "plain"),
    )


def _caveats(voice: Voice, reservation: Reservation) -> list[Line]:
    if reservation.status is not Status.SCHEDULED or reservation.room.displaced_by:
        return []
    node = voice.turn.state.nodes[reservation.placed.node]
    caveats = ["Depends on running jobs: some must end before it starts."] if reservation.depends_on_jobs else []
    caveats += [] if node.known else [f"Warning: {node.name} is not reporting, and may be down."]
    return [Line(caveat, "quiet") for caveat in caveats]


def _owners_buttons(voice: Voice, reservation: Reservation) -> list[Button]:
    key, request = reservation.key, reservation.request
    if not reservation.live:
        return []
    if reservation.slot and reservation.slot.start <= voice.turn.now:
        return [Button("Release", f"/release {key}")]
    waits_for_notice = reservation.slot and not request.start and not request.after
    if waits_for_notice and could_start_now(voice.turn, reservation):
        return [Button("Start now", f"/move {key} now"), give_up_button(reservation)]
    return [give_up_button(reservation)]
