"""Picks the command. A chat command must feel instant, so `run` and `env` are imported only when they are used."""

from __future__ import annotations

import json
import os
import sys

from gpudibs_agent.local import UNKNOWN
from gpudibs_agent.shell.client import Answer, ask
from gpudibs_agent.shell.output import EXIT_USAGE, complain, show, tell

_MOTD_PATIENCE_SECONDS = 0.25
_HELP = """\
dibs finds and books this lab's GPUs.

  dibs free                  See which GPUs you can use now
  dibs reserve 4 gpus 6h     Book GPUs. Every chat command works like this: `dibs help` lists them
  dibs run --gpus 2 --for 6h [--now] [--note TEXT] -- python train.py
                             Reserve GPUs, wait for them, run a job on them and give them back
  eval "$(dibs env)"         Point this shell at your GPUs, or at available ones; takes --gpus N
  dibs link CODE             Say that this account is yours, with the code that /link gives in Teams
  dibs motd                  Print a few lines for the login banner

Add --json to a chat command for an answer that a script can read."""


def main() -> None:
    try:
        sys.exit(_carry_out(sys.argv[1:]))
    except KeyboardInterrupt:
        import signal

        # A shell leaves a loop only if the command died of the signal.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        os.kill(os.getpid(), signal.SIGINT)


def _carry_out(arguments: list[str]) -> int:
    if arguments[:1] == ["run"]:
        from gpudibs_agent.shell.run import run

        return run(arguments[1:])
    if arguments[:1] == ["env"]:
        from gpudibs_agent.shell.env import env

        return env(arguments[1:])
    words = [word for word in arguments if word != "--json"]
    if not words or "--help" in words or "-h" in words:
        show(_HELP)
        return 0
    as_json = "--json" in arguments
    if words[0] in ("run", "env", "motd") and arguments != ["motd"]:
        tell(f"dibs: `dibs {words[0]}` does not take that. See `dibs --help`.")
        return EXIT_USAGE
    if words[0] == "motd":
        return _motd()
    if words[0] == "link":
        return _pass_on("link", " ".join(words[1:]), as_json)
    return _pass_on("say", " ".join(words), as_json)


def _pass_on(action: str, text: str, as_json: bool) -> int:
    try:
        answer = ask(action, text=text)
    except KeyboardInterrupt:
        complain(Answer(UNKNOWN, "interrupted before the answer came", {}))
        raise
    if as_json:
        show(json.dumps(vars(answer)))
    elif answer.is_yes:
        show(answer.text)
    return 0 if answer.is_yes else complain(answer)


def _motd() -> int:
    answer = ask("motd", patience_s=_MOTD_PATIENCE_SECONDS)
    if answer.is_yes:
        show(answer.text)
    return 0
