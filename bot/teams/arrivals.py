"""Commands that Teams passes on late, or out of order, may no longer be what their sender wants."""

from datetime import UTC, datetime, timedelta

from bot.chat.call import Answer, Ask
from bot.chat.commands import perform
from bot.chat.wording.late import came_late
from bot.core.clock import MINUTE
from bot.core.state import Turn
from bot.engine.engine import Act

# Twice the skew that tokens are allowed.
TOO_LATE = 10 * MINUTE
# Commands this close together were not sent in the light of each other.
TOGETHER = timedelta(seconds=2)


class Arrivals:
    def __init__(self) -> None:
        self._latest: dict[str, datetime] = {}

    def act_for(self, person: str, sent_at: datetime | None) -> Act:
        """What to do with a command. Like a token's dates, `sent_at` is judged by the system's clock."""
        if sent_at is None:
            return perform
        sent_at = sent_at.replace(tzinfo=sent_at.tzinfo or UTC)
        now = datetime.now(UTC)
        if now - sent_at > TOO_LATE:
            return _too_late
        latest = self._latest.get(person, sent_at)
        if TOGETHER < latest - sent_at <= TOO_LATE:
            return _overtaken
        self._latest[person] = sent_at
        return perform


def _too_late(turn: Turn, ask: Ask) -> Answer:
    return Answer("refused", came_late(ask.text.strip(), overtaken=False))


def _overtaken(turn: Turn, ask: Ask) -> Answer:
    return Answer("refused", came_late(ask.text.strip(), overtaken=True))
