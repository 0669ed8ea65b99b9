"""Keeps calls within Teams' rate limits. Times are seconds on a clock that never goes back."""

from collections import OrderedDict, deque
from typing import NamedTuple


class Limit(NamedTuple):
    calls: int
    seconds: float


CONVERSATION_LIMITS = (Limit(7, 1), Limit(8, 2), Limit(60, 30), Limit(1800, 3600))
APP_LIMIT = Limit(50, 1)
# Teams counts arrivals, and the network can bring two calls closer together than they left.
MARGIN = 0.1

_MOST_CALLS = max(limit.calls for limit in CONVERSATION_LIMITS)
_LONGEST_WINDOW = max(limit.seconds for limit in CONVERSATION_LIMITS) + MARGIN


def channel_of(conversation: str) -> str:
    """All of a channel's threads share its limits."""
    return conversation.partition(";messageid=")[0]


def _wait(calls: deque[float], limit: Limit, now: float) -> float:
    if len(calls) < limit.calls:
        return 0.0
    return max(0.0, calls[-limit.calls] + limit.seconds + MARGIN - now)


class Pacer:
    def __init__(self, limited: bool = True) -> None:
        self._limited = limited
        self._app_calls: deque[float] = deque(maxlen=APP_LIMIT.calls)
        # Longest idle first, so that forgetting needs no search.
        self._calls: OrderedDict[str, deque[float]] = OrderedDict()
        self._held_until: dict[str, float] = {}

    def wait(self, conversation: str, now: float) -> float:
        """Seconds until a call to this conversation may go; 0 if it may go now."""
        calls = self._calls.get(channel_of(conversation), deque())
        self._held_until = {channel: until for channel, until in self._held_until.items() if until > now}
        held = self._held_until.get(channel_of(conversation), now) - now
        windows = (_wait(calls, limit, now) for limit in CONVERSATION_LIMITS)
        return max(held, _wait(self._app_calls, APP_LIMIT, now), *windows)

    def hold(self, conversation: str, until: float) -> None:
        """Teams asked for a pause, which binds every message to this conversation."""
        channel = channel_of(conversation)
        self._held_until[channel] = max(until, self._held_until.get(channel, until))

    def note(self, conversation: str, now: float) -> None:
        """Count a call, whether or not it worked."""
        if not self._limited:
            return
        channel = channel_of(conversation)
        self._app_calls.append(now)
        self._calls.setdefault(channel, deque(maxlen=_MOST_CALLS)).append(now)
        self._calls.move_to_end(channel)
        while next(iter(self._calls.values()))[-1] + _LONGEST_WINDOW < now:
            self._calls.popitem(last=False)
