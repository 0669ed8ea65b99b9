"""Writes a turn's entries in the audit log, which are committed with it."""

from dataclasses import dataclass, field

from bot.chat.call import Answer, Ask
from bot.chat.text import tidy
from bot.chat.views import View
from bot.chat.wording import audit as wording
from bot.chat.wording import breaches
from bot.chat.wording.summary import status
from bot.chat.wording.voice import Voice
from bot.core.audit import REST_ON_EVIDENCE, Entry
from bot.core.reservation import Status
from bot.core.state import Turn


@dataclass
class Auditor:
    turn: Turn
    entries: list[Entry] = field(default_factory=list)

    @property
    def _voice(self) -> Voice:
        return Voice(self.turn, self.turn.policy.timezone)

    def log(
        self,
        kind: str,
        text: str,
        *,
        by: str | None = None,
        about: str | None = None,
        topic: str | None = None,
        message: str | None = None,
    ) -> None:
        self.entries.append(Entry(self.turn.now, kind, text, by, about, topic, message))

    def command(self, ask: Ask, answer: Answer, topic: str | None = None) -> None:
        state, refused = self.turn.state, answer.kind == "refused"
        topic = topic or answer.topic or next(iter([*state.maintenance.changes, *state.reservations.changes]), None)
        subject = state.reservations.changes.get(topic or "") or state.reservations.get(topic or "")
        typed = tidy(ask.text) + (f" (with dibs on {ask.node})" if ask.node else "")
        text = f"{typed} → {'Refused: ' * refused}{wording.record_of(answer.view)}"
        linked = (link or state.links.before(account) for account, link in state.links.changes.items())
        owner = subject.owner if subject else next((link.person for link in linked if link), None)
        self.log("refused" if refused else "command", text, by=ask.person, about=owner, topic=topic)
        if window := state.maintenance.changes.get(topic or ""):
            self.log("maintenance", f"{window.key}: {answer.view.title}", topic=window.node)

    def message(self, kind: str, to: str, view: View, topic: str | None, message: str | None) -> None:
        lines = wording.evidence(self._voice, to) if kind in REST_ON_EVIDENCE else []
        self.log(kind, "\n".join([wording.record_of(view), *lines]), about=to, topic=topic, message=message)

    def silent_decisions(self) -> None:
        """Those that no message tells of."""
        state = self.turn.state
        for episode in filter(None, state.episodes.changes.values()):
            before = state.episodes.before(episode.key)
            if before is None and episode.told_at is None:
                self.message("observed", episode.holder, breaches.breach(self._voice, episode), episode.key, None)
            elif before and episode.cleared and not before.cleared:
                text = f"{self._voice.name(episode.holder)} is within the rules again"
                self.log("cleared", text, about=episode.holder, topic=episode.key)
        for reservation in filter(None, state.reservations.changes.values()):
            earlier = state.reservations.before(reservation.key)
            if earlier and earlier.status is not Status.ENDED is reservation.status and not reservation.closed_by:
                text = f"{reservation.key}: {status(self._voice, reservation)}"
                self.log("ended", text, about=reservation.owner, topic=reservation.key)
