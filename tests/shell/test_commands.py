"""Chat commands, `dibs env` and `dibs motd`."""

import json
import os
import shlex
import signal
import sys

import pytest

from tests.shell.node import DIBS, outcome
from tests.support.tools import ROOT


def test_words_are_passed_on_as_they_are_typed(node, bot):
    assert node.dibs("reserve", "4", "gpus", "6h", "naïve idea") == (0, "say done\n", "")
    assert node.dibs("link", "AB12") == (0, "link done\n", "")
    assert (bot.heard("say", "text"), bot.heard("link", "text")) == (["reserve 4 gpus 6h naïve idea"], ["AB12"])


def test_a_refusal_goes_to_standard_error_and_json_to_standard_output(node, bot):
    bot.answers("say", bot.reply("refused", "No room", most=2))
    assert node.dibs("reserve") == (1, "", "No room\n")
    status, printed, _ = node.dibs("reserve", "--json", "6h")
    assert (status, json.loads(printed)) == (1, {"kind": "refused", "text": "No room", "data": {"most": 2}})
    assert bot.heard("say", "text")[1] == "reserve 6h"


@pytest.mark.parametrize("arguments", [[], ["--help"], ["reserve", "-h"]])
def test_help_needs_no_agent(bare_node, arguments):
    status, printed, _ = bare_node.dibs(*arguments)
    assert (status, "`dibs help`" in printed, "dibs run --gpus" in printed) == (0, True, True)


@pytest.mark.parametrize("arguments", [["motd", "please"], ["--json", "run"]])
def test_misuse_is_explained(bare_node, arguments):
    status, _, told = bare_node.dibs(*arguments)
    assert (status, "does not take" in told) == (2, True)


def test_a_failed_command_is_sent_once_and_the_caller_is_told_whether_it_may_have_happened(node, bot):
    unknown, not_done = (75, "The outcome is unknown"), (69, "Nothing was done")
    failures = [
        (bot.HANG_UP, unknown),
        ((502, b"<html>"), unknown),
        ((503, b"<html>"), unknown),
        ((200, b"<html>"), unknown),
        (bot.error(503, "cannot save"), not_done),
        (bot.error(401, f"bad token {bot.TOKEN}"), not_done),
        (bot.error(400, "text: too long"), (1, "text: too long")),
    ]
    for count, (failure, (expected, words)) in enumerate(failures, start=1):
        bot.answers("say", failure)
        status, printed, told = node.dibs("reserve", "6h")
        assert (status, printed, words in told, bot.TOKEN in told, len(bot.calls)) == (expected, "", True, False, count)


def test_whoever_is_away_is_named(node, bot):
    bot.stop()
    status, _, told = node.dibs("free")
    assert (status, "cannot reach the bot" in told) == (69, True)
    node.stop_agent()
    status, _, told = node.dibs("free")
    assert (status, f"agent at {node.socket}" in told) == (69, True)


def test_an_interrupted_command_may_have_happened(node, bot):
    bot.answers("say", bot.HANG)
    dibs = node.start(*DIBS, "reserve", "6h")
    bot.hears("say")
    dibs.send_signal(signal.SIGINT)
    status, _, told = outcome(dibs)
    assert (status, "outcome is unknown" in told, "Traceback" in told) == (-signal.SIGINT, True, False)


def test_a_closed_pipe_or_a_plain_terminal_is_no_error(node, bot):
    bot.answers("say", bot.reply("done", "R1 · yours"))
    assert node.dibs("mine", env={"LC_ALL": "C", "PYTHONUTF8": "0"}) == (0, "R1 ? yours\n", "")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed_pipe:
        assert node.dibs("mine", stdout=closed_pipe) == (0, None, "")


def test_a_chat_command_imports_nothing_heavy(node):
    status, _, log = outcome(node.start(sys.executable, "-X", "importtime", *DIBS[1:], "free"))
    imported = {line.rpartition("|")[2].strip() for line in log.partition(" site\n")[2].splitlines()}
    assert (status, "gpudibs_agent.shell.client" in imported) == (0, True)
    assert imported & {"argparse", "dataclasses", "http", "logging", "pynvml", "ssl", "subprocess", "typing"} == set()


def evaluated(node, *arguments):
    """What a shell that already had a GPU is left with."""
    script = f'eval "$({shlex.join([*DIBS, "env", *arguments])})"; echo $?; printenv CUDA_VISIBLE_DEVICES'
    _, printed, told = outcome(node.start("sh", "-c", script, env={"CUDA_VISIBLE_DEVICES": "7"}, cwd=node.folder))
    return printed, told


def test_env_prints_only_exports(node, bot):
    exports = "export CUDA_DEVICE_ORDER=PCI_BUS_ID\nexport CUDA_VISIBLE_DEVICES=GPU-a,GPU-b\n"
    assert node.dibs("env", "--gpus", "2") == (0, exports, "They are yours\n")
    assert bot.heard("env", "gpus") == [2]
    assert evaluated(node, "--help")[0] == "0\n7\n"


def test_env_quotes_whatever_it_is_given(node, bot):
    bot.answers("env", bot.ready([3, "a'; echo b $(echo c)"]))
    assert evaluated(node)[0] == "0\n3,a'; echo b $(echo c)\n"


def test_a_shell_that_is_refused_has_no_gpus_and_knows_it(node, bot):
    bot.answers("env", bot.reply("refused", "None are available"), bot.HANG_UP)
    for arguments, cause in [([], "None are available"), ([], "did not answer"), (["--gpus", "0"], "from 1 to 64")]:
        printed, told = evaluated(node, *arguments)
        assert (printed, cause in told) == ("1\n\n", True)


def test_motd_is_silent_unless_there_is_something_to_say(node, bot):
    for answer in (bot.reply("refused", "Link first"), bot.reply("done", ""), bot.error(503, "no"), bot.HANG):
        bot.answers("motd", answer)
        assert node.dibs("motd") == (0, "", "")
    node.agent.send_signal(signal.SIGSTOP)
    assert node.dibs("motd") == (0, "", "")
    node.agent.kill()
    assert node.dibs("motd") == (0, "", "")


@pytest.mark.parametrize(("flags", "printed"), [("-ic", "called with motd\n"), ("-c", "")])
def test_the_banner_is_only_for_interactive_shells(bare_node, flags, printed):
    stand_in = bare_node.folder / "dibs"
    stand_in.write_text('#!/bin/sh\necho "called with $*"\n')
    stand_in.chmod(0o755)
    source = f". {shlex.quote(str(ROOT / 'deploy/gpudibs-motd.sh'))}"
    shell = bare_node.start("/bin/sh", flags, source, env={"PATH": str(bare_node.folder)})
    assert outcome(shell)[:2] == (0, printed)
