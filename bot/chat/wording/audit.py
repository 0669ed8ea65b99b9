"""The audit log's entries, and the answers to /why and /audit."""

from dataclasses import replace

from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, named_gpus
from bot.core.audit import DELIVERIES, REST_ON_EVIDENCE, Entry
from bot.core.notices import CHANNEL

_MESSAGES_SHOWN = 4
_LINES_OF_EACH = 12
_LONGEST_ROW = 240


def record_of(message: View) -> str:
    """Only `evidence` may begin a line with that word, whatever someone is called or has typed."""
    return replace(message, buttons=()).as_text().replace("\nEvidence:", "\n“Evidence”:")


def evidence(voice: Voice, holder: str) -> list[str]:
    """What this holder has on the GPUs, and why it is taken to be theirs."""
    state, found = voice.turn.state, dict[str, list[int]]()
    accounts = state.accounts_of(holder)
    for node in state.nodes_held_by(holder):
        for held in node.holdings if node.known else ():
            if held.account in accounts and held.left_at is None:
                link = state.links.get(held.account)
                parts = [
                    f"on {node.name} since {voice.dated(held.since)}",
                    f"pid {', '.join(map(str, held.pids[:8]))}",
                    f"account {held.account}" + (f", known by {held.known_by}" if held.known_by else ""),
                    f"linked by {link.by}" if link else "linked to nobody",
                ]
                found.setdefault(" · ".join(parts), []).append(held.gpu)
    return [f"Evidence: {named_gpus(numbers)} {rest}" for rest, numbers in found.items()][:MOST_ROWS]


def why(voice: Voice, holder: str, entries: list[Entry]) -> View:
    outcomes = {entry.message: entry for entry in reversed(entries) if entry.kind in DELIVERIES}
    said = [e for e in entries if e.kind == "observed" or (e.message and e.kind not in DELIVERIES)]
    # A message that rests on evidence is the likeliest to be asked about, so later routine ones don't push it out.
    shown = sorted(said, key=lambda entry: entry.kind not in REST_ON_EVIDENCE)[: _MESSAGES_SHOWN - 1]
    shown += [entry for entry in said if entry not in shown][:1]
    blocks: list[Block] = []
    for entry in (entry for entry in said if entry in shown):
        title, *lines = entry.text.split("\n")
        facts = [Fact("Evidence", line.removeprefix("Evidence: ")) for line in lines if line.startswith("Evidence: ")]
        body = [line for line in lines if not line.startswith("Evidence: ")][:_LINES_OF_EACH]
        blocks.append(Line(f"{voice.dated(entry.at)} · {title}", "heading"))
        blocks += [Line(" · ".join(line.rstrip(".:") for line in body), "quiet")] if body else []
        blocks += *facts[:_LINES_OF_EACH], Fact("Delivery", _delivery(voice, entry, outcomes.get(entry.message)))
    name = voice.name(holder)
    return view(
        f"My messages to {name}" if said else f"I have no messages to {name} on record, apart from answers", *blocks
    )


def latest(voice: Voice, topic: str | None, person: str | None, entries: list[Entry]) -> View:
    """`entries` has one more than is shown, if there are older ones."""
    about = f" on {topic or voice.name(person)}" if topic or person else ""
    if not entries:
        return view(f"The audit log has nothing{about}")
    shown, subject = entries[:MOST_ROWS], voice.handle(person) if person else topic
    older = Button("Older", " ".join(filter(None, ["/audit", subject, f"before {shown[-1].number}"])))
    return view(
        f"The audit log{about}, newest first",
        *(Fact(voice.dated(entry.at).rpartition(" ")[0], in_brief(voice, entry)[:_LONGEST_ROW]) for entry in shown),
        Line(f"Times are in {voice.zone}.", "quiet"),
        older if len(entries) > MOST_ROWS else None,
    )


def in_brief(voice: Voice, entry: Entry) -> str:
    title, reader = entry.text.partition("\n")[0], "the channel" if entry.about == CHANNEL else voice.name(entry.about)
    if entry.by:
        return f"{voice.name(entry.by)}: {title}"
    if entry.kind == "undelivered":
        return f"Not delivered to {reader}: {title}"
    if entry.kind == "observed":
        return f"Not sent to {reader}, while paused: {title}"
    return f"To {reader}: {title}" if entry.message else title


def _delivery(voice: Voice, entry: Entry, outcome: Entry | None) -> str:
    if entry.kind == "observed":
        return "Not sent: an admin had paused such messages."
    if outcome is None:
        return "Not delivered yet."
    verb = {"delivered": "Delivered", "undelivered": "Given up", "withdrawn": "Withdrawn"}[outcome.kind]
    return f"{verb} {voice.at(outcome.at)}" + (f": {outcome.text}" if outcome.text else "")
