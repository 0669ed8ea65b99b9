"""Messages about maintenance: to the admin who sets it, and to those in its way."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from bot.chat.lengths import show_length
from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.summary import (
    MOST_WINDOWS,
    displaced_by,
    give_up_button,
    in_brief,
    is_over,
    maintenance_row,
    slot_title,
    what,
    what_is_out,
    when,
    when_out,
)
from bot.chat.wording.voice import MOST_BUTTONS, MOST_ROWS, Voice, and_more, gpus, named_gpus
from bot.core import planner
from bot.core.capacity import Need
from bot.core.clock import DAY, MINUTE, floor_minute, round_up
from bot.core.downtime import Maintenance
from bot.core.limits import limit_of
from bot.core.maintenance import WARN_AHEAD, coming, displacing, jobs_on, most_left_for
from bot.core.placing import as_it_would_move, need_of
from bot.core.reservation import Request, Reservation


def rows(voice: Voice, node: str | None, within: timedelta | None = 7 * DAY) -> list[Block]:
    found = [w for w in coming(voice.turn, node) if within is None or w.start <= voice.turn.now + within]
    more = and_more(len(found), MOST_WINDOWS)
    return [*(maintenance_row(voice, window) for window in found[:MOST_WINDOWS]), *([more] if more else [])]


def listing(voice: Voice, node: str | None, *, for_an_admin: bool) -> View:
    found, where = coming(voice.turn, node), f" on {node}" if node else ""
    name = node or next((each.name for each in voice.turn.state.nodes_in_order()), "NODE")
    examples = "\n".join(f"/maintenance {name} {rest}" for rest in ("wed 9am-1pm", "gpu 0 2h now", "retire"))
    for_admins: list[Line | Button] = [Line("To take GPUs out of service:", "quiet"), Line(examples, "code")]
    for_admins += (_call_off_button(voice, window) for window in found[:MOST_BUTTONS])
    return view(
        f"Maintenance{where}" if found else f"No maintenance is planned{where}",
        *(Fact(w.key, maintenance_row(voice, w).value.removeprefix(f"{w.key} · ")) for w in found[:MOST_ROWS]),
        and_more(len(found)),
        *(for_admins if for_an_admin else ()),
    )


def planned(voice: Voice, window: Maintenance, *, is_new: bool) -> View:
    turn = voice.turn
    lost = [r for r in turn.state.reservations_on(window.node) if window.key in r.room.displaced_by]
    lost.sort(key=lambda r: r.number)
    told = [Fact(voice.name(r.owner), f"{r.key} · {what(r)} · {when(voice, r)}") for r in lost]
    running = _running(voice, window)
    claims = [r.key for r, claim in turn.state.open_claims() if claim.slot.node == window.node]
    is_far = window.start > turn.now + WARN_AHEAD
    return view(
        f"{window.key}{'' if is_new else ' is already set'}: {what_is_out(window)} out of service",
        Fact("When", when_out(voice, window)),
        Fact("For", window.reason) if window.reason else None,
        "These lose GPUs. Their owners are told, and choose what to do:" if told else "No reservation loses its GPUs.",
        *told[:MOST_ROWS],
        and_more(len(told)),
        f"Running there now. I'll warn them {'a day ahead if they still are' if is_far else 'in time'}:"
        if running
        else None,
        *running[:MOST_WINDOWS],
        and_more(len(running), MOST_WINDOWS),
        None if turn.state.nodes[window.node].known else f"{window.node} is not reporting, so I can't see its jobs.",
        Line(f"Open claims are planned again: {', '.join(claims[:MOST_ROWS])}.", "quiet") if claims else None,
        replace(_call_off_button(voice, window), title="Undo") if is_new else _call_off_button(voice, window),
        tone="good",
    )


def _running(voice: Voice, window: Maintenance) -> list[Fact]:
    by_holder: dict[str | None, list[int]] = defaultdict(list)
    for use in jobs_on(voice.turn, window) if voice.turn.state.nodes[window.node].known else ():
        by_holder[use.holder].append(use.gpu)
    return [
        Fact(
            voice.name(who), named_gpus(held) + ("" if voice.turn.state.member(who or "") else " · I can't reach them")
        )
        for who, held in by_holder.items()
    ]


def called_off(voice: Voice, window: Maintenance) -> View:
    """`window` is as it was before."""
    which = f"gpu{'s' * (len(window.gpus) > 1)} {','.join(map(str, window.gpus))}" if window.gpus else None
    parts = [
        f"/maintenance {window.node}",
        which,
        f"from {voice.typed_start(window.start)}",
        None if window.is_open_ended else f"until {voice.typed_start(window.end)}",
        f'for "{window.reason}"' if window.reason else None,
    ]
    return view(
        f"{window.key} {'has ended' if window.start <= voice.turn.now else 'is called off'}",
        f"It was for {what_is_out(window)}, {when_out(voice, window)}. I've updated the cards of anyone who was told.",
        Button("Undo", " ".join(filter(None, parts))),
        tone="good",
    )


def _call_off_button(voice: Voice, window: Maintenance) -> Button:
    verb = "end" if window.start <= voice.turn.now else "cancel"
    return Button(f"{verb.title()} {window.key}", f"/maintenance {verb} {window.key}")


def displaced(voice: Voice, reservation: Reservation, reader: str) -> View:
    key = reservation.key
    if not reservation.live:
        return is_over(voice, reservation)
    if not reservation.room.displaced_by:
        title = (
            f"The maintenance is off, so {key} stands"
            if reservation.room.called_off
            else f"{key} is clear of maintenance"
        )
        return view(title, in_brief(voice, reservation), tone="good")
    left = most_left_for(voice.turn, reservation)
    return view(
        f"Maintenance leaves {f'only {gpus(left)}' if left else 'no GPUs'} for your {key}",
        in_brief(voice, reservation),
        *displaced_by(voice, reservation),
        "I've changed nothing. If you leave it, it goes short for that time."
        + (" Moving ends it now, and books the rest anew." if reservation.start_told else ""),
        *_moves(voice, reservation),
        _make_up_button(voice, reservation) if reservation.start_told else None,
        Button(f"Shrink to {gpus(left)}", f"/resize {key} {left}") if left else None,
        give_up_button(reservation),
        tone="warning",
    )


def _moves(voice: Voice, reservation: Reservation) -> list[Button]:
    """To another node as soon as can be and, unless it is running, to a later time on its own."""
    turn, slot = voice.turn.for_offers(), reservation.placed
    request = as_it_would_move(turn, reservation)
    need, node = need_of(turn, reservation, request), turn.state.nodes[slot.node]
    earliest, latest = max(slot.start, turn.now), planner.latest_start(turn, request.deadline, need.length)
    after = max(earliest, floor_minute(displacing(turn, reservation)[0].start))
    later = None if reservation.start_told else planner.best(turn, need, [node], after, latest)
    offers = planner.elsewhere(turn, need, node.name, earliest, latest), later
    return [
        Button(f"Move to {slot_title(voice, offer)}", f"/move {reservation.key} {voice.typed_slot(offer)}")
        for offer in offers
        if offer
    ]


def _make_up_button(voice: Voice, reservation: Reservation) -> Button | None:
    """One that is running can go on until the window, and have the time that it loses added after its end."""
    turn, slot, windows = voice.turn.for_offers(), reservation.placed, displacing(voice.turn, reservation)
    since, until = max(min(w.start for w in windows), slot.start), min(max(w.end for w in windows), slot.end)
    need = Need(
        reservation.owner,
        slot.gpus,
        round_up(until, MINUTE) - floor_minute(since),
        wanted=reservation.request.wanted,
        model=slot.model,
    )
    latest = planner.latest_start(turn, reservation.request.deadline, need.length)
    found = planner.best(turn, need, [turn.state.nodes[slot.node]], slot.end, latest)
    if found is None:
        return None
    request = Request(
        slot.gpus,
        need.length,
        slot.node,
        found.start,
        note=reservation.request.note,
        wanted=need.wanted,
        model=found.model,
    )
    return Button(f"Add {show_length(need.length)} from {voice.at(found.start)}", voice.typed_request(request))


def ahead(voice: Voice, window: Maintenance, reader: str) -> View:
    """To someone whose job is on its GPUs."""
    now, out = voice.turn.now, what_is_out(window)
    if window.end == window.start or window.end <= now:
        return view(f"The maintenance of {out} is {'over' if window.start < window.end else 'called off'}", tone="good")
    held = sorted({use.gpu for use in jobs_on(voice.turn, window, departed_too=True) if use.holder == reader})
    if not held:
        return view(f"Your jobs are clear of the maintenance of {out}", maintenance_row(voice, window), tone="good")
    begins = "now" if window.start <= now else f"from {voice.at(window.start)}"
    count = min(len(held), max(1, limit_of(voice.turn, reader, None).gpus))
    return view(
        f"Your job on {named_gpus(held)} of {window.node} is in the way of maintenance {begins}",
        maintenance_row(voice, window),
        f"I never stop a job, but {voice.name(window.by)} may have to. Please save your work"
        + (", and move it." if window.start <= now else " by then."),
        Button("What's free?", "/free"),
        Button(f"Reserve {gpus(count)}", f"/reserve {gpus(count).lower()}", asks="For how long? Such as 6h"),
        tone="warning",
    )
