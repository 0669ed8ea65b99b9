"""Shows how long is left to wait: one rewritten line on a terminal, and few lines in a log."""

from __future__ import annotations

import math
import os
import time

from gpudibs_agent.shell.output import tell

_LOG_EVERY_SECONDS = 1800
_CLEAR_LINE = "\r\x1b[K"


class Countdown:
    def __init__(self) -> None:
        self._on_terminal = os.isatty(2)
        self._line_is_open = False
        self._news = ""
        self._log_due = -math.inf

    def announce(self, news: str) -> None:
        """Unless it is what was said last."""
        if news != self._news:
            self.clear()
            tell(news)
            self._news = news

    def tick(self, seconds_left: float | None) -> None:
        line = "Waiting for GPUs" if seconds_left is None else f"Starts in {_clock(seconds_left)}"
        if self._on_terminal:
            if _is_in_foreground():
                tell(f"{_CLEAR_LINE}{line} (Ctrl-C gives up)", end="")
                self._line_is_open = True
        elif time.monotonic() >= self._log_due:
            tell(line)
            self._log_due = time.monotonic() + _LOG_EVERY_SECONDS

    def clear(self) -> None:
        if self._line_is_open:
            tell(_CLEAR_LINE, end="")
            self._line_is_open = False


def _is_in_foreground() -> bool:
    """After `dibs run … &`, the line would wipe out what the person is typing."""
    try:
        return os.tcgetpgrp(2) == os.getpgrp()
    except OSError:
        return False


def _clock(seconds: float) -> str:
    minutes, second = divmod(max(0, math.ceil(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
