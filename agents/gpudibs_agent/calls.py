"""What an agent asks of the bot on behalf of someone on its node, and what the bot answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from gpudibs_agent.report import MAX_GPUS, MAX_TEXT

CALL_PATH = "/api/call"
MAX_CALL_CHARS = 4000


@dataclass(frozen=True)
class Call:
    """
    say     `text` is a command as it is typed in chat
    link    `text` is the code that /link gave
    env     which GPUs a shell should use: the caller's reserved ones, or `gpus` (default 1) that are available
    motd    a few lines for the login banner
    run     find `gpus` for the job `run`, lasting `text` if a new reservation is needed; repeating it is harmless
    poll    how the job `run` stands. While it runs, this also keeps its GPUs from other jobs
    finish  the job `run` has ended with `status` or, if that is None, was given up before it began
    """

    account: str = field(metadata={"min_length": 1, "max_length": MAX_TEXT})  # set by the agent, never by the caller
    action: Literal["say", "link", "env", "motd", "run", "poll", "finish"]
    text: str = field(default="", metadata={"max_length": MAX_CALL_CHARS})
    gpus: int | None = field(default=None, metadata={"ge": 1, "le": MAX_GPUS})
    run: str = field(default="", metadata={"pattern": "^([0-9a-f]{32})?$"})  # random, chosen by the caller
    at_once: bool = False
    note: str = field(default="", metadata={"max_length": MAX_CALL_CHARS})
    status: int | None = field(default=None, metadata={"ge": -255, "le": 255})  # negative: killed by that signal


@dataclass(frozen=True)
class Reply:
    """`kind` is "refused" for any no, and for run and poll otherwise "waiting" or "ready".

    `data` has "devices" for env and ready: a list of UUIDs, or indices where there are none.
    For waiting it has "starts_in_s", which is None while there is no start to count down to.
    """

    kind: str
    text: str  # ready for a terminal: no control characters but newlines
    data: dict[str, Any]
