"""Commands that Teams passes on late, or out of order, may no longer be what their sender wants."""

from datetime import UTC, datetime, timedelta
from functools import partial

from bot.chat.call import Answer, Ask, Inquiry
from bot.chat.commands import perform
from bot.core.clock import MINUTE
from bot.core.refusals import CameLate
from bot.core.state import Turn
from bot.engine.engine import Act

# Twice the skew that tokens are allowed.
TOO_LATE = 10 * MINUTE
# Commands this close together were not sent in the light of each other.
TOGETHER = timedelta(seconds=2)


class Arrivals:
    def __init__(self) -> None:
        self._latest: dict[str, datetime] = {}

    def act_for(self, sent_at: datetime | None) -> Act:
        """What to do with a command. Like a token's dates, `sent_at` is judged by the system's clock."""
        if sent_at is None:
            return perform
        sent_at = sent_at.replace(tzinfo=sent_at.tzinfo or UTC)
        return partial(self._perform, sent_at, datetime.now(UTC) - sent_at > TOO_LATE)

    def _perform(self, sent_at: datetime, is_late: bool, turn: Turn, ask: Ask) -> Answer | Inquiry:
        """A question, or a request for a private link, is worth answering at any time and overtakes nothing."""
        answer = perform(turn, ask)
        if isinstance(answer, Answer) and turn.state.changed and not answer.private:
            latest = self._latest.get(ask.person, sent_at)
            if is_late or TOGETHER < latest - sent_at <= TOO_LATE:
                raise CameLate(ask.text.strip(), overtaken=not is_late)
            self._latest[ask.person] = sent_at
        return answer
