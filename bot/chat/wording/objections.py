"""An objection, as its owner, its maker and the channel see it."""

from dataclasses import replace

from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.summary import as_it_is_now, give_up_button, in_brief, is_over, slot_title, status
from bot.chat.wording.voice import Voice, and_more, gpus, listed
from bot.core.objections import answer_due, ways_out
from bot.core.reservation import Objection, Reservation

MOST_OBJECTIONS = 5


def awaits_owner(reservation: Reservation) -> list[str]:
    """The objectors whom the owner has yet to answer."""
    unanswered = (o for o in reservation.objections if o.is_open and o.answered_by is None)
    return [objection.by for objection in unanswered] if reservation.live else []


def exchange(voice: Voice, reservation: Reservation) -> list[Block]:
    standing = [objection for objection in reservation.objections if objection.stage != "withdrawn"]
    standing.sort(key=lambda objection: objection.stage not in ("asked", "disputed"))
    blocks: list[Block | None] = [Line("Objections", "heading")] if standing else []
    for objection in standing[:MOST_OBJECTIONS]:
        blocks.append(Fact(voice.name(objection.by), objection.reason or "No reason given"))
        if objection.answered_by:
            blocks.append(Fact(f"↳ {voice.name(objection.answered_by)}", _answer(reservation, objection)))
    return list(filter(None, [*blocks, and_more(len(standing), MOST_OBJECTIONS)]))


def next_steps(voice: Voice, reservation: Reservation) -> list[str]:
    def at_stage(stage: str) -> list[Objection]:
        return [objection for objection in reservation.objections if objection.stage == stage and reservation.live]

    steps = [f"{voice.admins()} to decide."] if at_stage("disputed") else []
    if at_stage("asked"):
        steps.append(f"{voice.name(reservation.owner)} to answer by {_due(voice, reservation)}.")
    if answered := [voice.name(o.by) for o in at_stage("answered") if not o.escalated][:MOST_OBJECTIONS]:
        steps.append(f"It stands, unless {' or '.join(answered)} escalates.")
    return steps


def keep_button(reservation: Reservation) -> Button:
    return Button("Keep", f"/keep {reservation.key}", asks="Why? (optional)")


def ways_out_buttons(voice: Voice, reservation: Reservation) -> list[Button]:
    key, ways, buttons = reservation.key, ways_out(voice.turn, reservation), []
    if ways.later:
        buttons.append(
            Button(f"Later: {voice.at(ways.later.start)}", f"/move {key} {voice.typed_start(ways.later.start)}")
        )
    if ways.elsewhere:
        buttons.append(Button(slot_title(voice, ways.elsewhere), f"/move {key} {voice.typed_slot(ways.elsewhere)}"))
    if ways.smaller:
        buttons.append(Button(f"Shrink to {gpus(ways.smaller)}", f"/resize {key} {ways.smaller}"))
    return [*buttons, give_up_button(reservation, named=True)]


def to_owner(voice: Voice, reservation: Reservation, reader: str) -> View:
    key, objectors = reservation.key, [voice.name(by) for by in awaits_owner(reservation)]
    if not reservation.live:
        return is_over(voice, reservation)
    if not objectors:
        withdrawn = all(objection.stage == "withdrawn" for objection in reservation.objections)
        return as_it_is_now(voice, f"The objection to {key} is {'withdrawn' if withdrawn else 'answered'}", reservation)
    if any(objection.stage == "disputed" for objection in reservation.objections):
        outlook = "The admins have been asked."
    else:
        outlook = f"If you haven't answered by {_due(voice, reservation)}, the admins hear."
    return view(
        f"{listed(objectors[:MOST_OBJECTIONS])} {'objects' if len(objectors) == 1 else 'object'} to your {key}",
        in_brief(voice, reservation),
        *exchange(voice, reservation),
        Line(f"Nothing changes by itself. {outlook}", "quiet"),
        *ways_out_buttons(voice, reservation),
        keep_button(reservation),
        tone="warning",
    )


def is_answered(reservation: Reservation, reader: str) -> bool:
    objection = reservation.objection_of(reader)
    return objection is not None and objection.answered_by is not None and objection.stage != "withdrawn"


def answered(voice: Voice, reservation: Reservation, reader: str) -> View:
    key, objection = reservation.key, reservation.objection_of(reader)
    assert objection
    can_act = reservation.live and objection.is_open
    return view(
        f"{voice.name(objection.answered_by)} has answered your objection to {key}",
        Fact("Answer", _answer(reservation, objection)),
        in_brief(voice, reservation),
        Fact("Status", status(voice, reservation)),
        Line("It is still with the admins.", "quiet") if can_act and objection.stage == "disputed" else None,
        Button("That's fine", f"/withdraw {key}") if can_act else None,
        Button("Escalate", f"/escalate {key}") if can_act and not objection.escalated else None,
    )


def upheld(voice: Voice, reservation: Reservation, reader: str) -> View:
    return view(f"An admin has ruled that your {reservation.key} stands", *exchange(voice, reservation), tone="good")


def objected(voice: Voice, reservation: Reservation) -> View:
    key = reservation.key
    return view(
        f"I've passed your objection to {voice.name(reservation.owner)}",
        f"{key} stays as it is for now. I'll tell you the answer, and if there is none I'll ask {voice.admins()}.",
        Button("Withdraw", f"/withdraw {key}"),
        Button("Escalate", f"/escalate {key}"),
    )


def kept(reservation: Reservation) -> View:
    return view(f"{reservation.key} stays as it is, and I've passed that on.")


def withdrawn(reservation: Reservation) -> View:
    return view(f"Your objection to {reservation.key} is withdrawn.")


def escalated(voice: Voice, reservation: Reservation) -> View:
    if not voice.turn.admins:
        return view("Noted, but this lab has no admin whom I can tell.", tone="warning")
    return view(f"I've asked {voice.admins()} to decide on {reservation.key}.")


def _due(voice: Voice, reservation: Reservation) -> str:
    """Taking a message that is still on its way to arrive now."""
    told = (replace(o, silence=o.silence.started(voice.turn.now)) for o in reservation.objections)
    return voice.at(min(answer_due(voice.turn, objection) for objection in told))


def _answer(reservation: Reservation, objection: Objection) -> str:
    if objection.stage == "overruled":
        done = "Ruled that it stands"
    else:
        done = "Keeps it" if not objection.changed else "Changed it" if reservation.live else "Ended it"
    return f"{done}: {objection.answer}" if objection.answer else done
