"""The agent's socket, with callers that behave badly."""

import json
import os
import socket
from contextlib import suppress

import pytest

from gpudibs_agent.relay import MAX_CALLS_PER_USER, MAX_REQUEST_BYTES
from tests.shell.node import DEADLINE_SECONDS, DIBS, ME, outcome
from tests.support.fake_nvml import ACCOUNTS, idle_process

FREE = b'{"action": "say", "text": "free"}\n'
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root, to call as someone else")


def call(node, request, uid=None):
    connection = node.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(DEADLINE_SECONDS)
    os.seteuid(os.getuid() if uid is None else uid)
    try:
        connection.connect(str(node.socket))
    finally:
        os.seteuid(os.getuid())
    with suppress(ConnectionError):
        connection.sendall(request)
    return connection


def reply_on(connection):
    with connection, connection.makefile() as stream:
        return json.loads(stream.readline())


def use_up_my_share(node, bot):
    bot.answers("motd", bot.HANG)
    for _ in range(MAX_CALLS_PER_USER):
        call(node, b'{"action": "motd"}\n')
        bot.hears("motd")


def test_the_environment_does_not_name_the_caller(node, bot):
    node.dibs("free", env=dict.fromkeys(["USER", "LOGNAME", "SUDO_USER"], "ada"))
    assert bot.heard("say", "account") == [ME]


@needs_root
def test_each_caller_is_named_by_the_kernel(node, bot):
    replies = [reply_on(call(node, FREE, uid)) for uid in (ACCOUNTS["bob"], 54999, ACCOUNTS["carol"])]
    assert bot.heard("say", "account") == ["bob", "carol"]
    assert replies[1]["text"] == "this node has no account name for uid 54999"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (b'{"action": "say", "account": "ada"}\n', "without an account"),
        (b"[]\n", "fields of a call"),
        (b'{"action": "say", "text": [[]]}\n', "nested"),
        (b"free\n", "Expecting value"),
        (b"\xff\n", "decode"),
        (b"[" * 50000 + b"\n", "recursion"),
        (b"x" * 10 * MAX_REQUEST_BYTES, "bytes long"),
    ],
    ids=["an account", "a list", "nested", "words", "binary", "deep", "huge"],
)
def test_a_bad_request_is_refused_and_never_sent(node, bot, request_, cause):
    reply = reply_on(call(node, request_))
    assert (reply["kind"], cause in reply["text"], bot.calls) == ("refused", True, [])
    node.stop_agent()


def test_silent_and_slow_callers_hold_nobody_up_and_are_dropped(node):
    silent, slow = call(node, b""), call(node, FREE[:9])
    assert node.dibs("free") == (0, "say done\n", "")
    assert {reply_on(each)["text"] for each in (silent, slow)} == {"the agent cannot read the request: timed out"}


def test_a_flood_is_turned_away_while_reports_go_on(node, bot):
    use_up_my_share(node, bot)
    assert {reply_on(call(node, FREE))["kind"] for _ in range(300)} == {"busy"}
    with idle_process() as pid:
        node.nvml.run(pid, [0])
        while not bot.reports.get(timeout=DEADLINE_SECONDS)["gpus"][0]["processes"]:
            pass
    assert bot.heard("say", "text") == []


@needs_root
def test_a_flood_locks_nobody_else_out(node, bot):
    use_up_my_share(node, bot)
    assert [reply_on(call(node, FREE, uid))["kind"] for uid in (0, ACCOUNTS["bob"])] == ["busy", "done"]


def test_calls_that_have_ended_do_not_count(node):
    assert {reply_on(call(node, FREE))["kind"] for _ in range(5 * MAX_CALLS_PER_USER)} == {"done"}


def test_a_second_agent_leaves_a_live_socket_alone_and_takes_over_a_dead_one(node, bot):
    first = node.agent
    assert "already in use" in node.start_agent(bot.url, bot.TOKEN)
    node.stop_agent()
    assert node.dibs("free")[0] == 0
    first.kill()
    first.wait()
    node.start_agent(bot.url, bot.TOKEN)
    assert node.dibs("free")[0] == 0


def test_an_agent_that_dies_in_the_middle_leaves_the_outcome_unknown(node, bot):
    bot.answers("say", bot.HANG)
    dibs = node.start(*DIBS, "reserve", "6h")
    bot.hears("say")
    node.agent.kill()
    status, _, told = outcome(dibs)
    assert (status, "outcome is unknown" in told, len(bot.calls)) == (75, True, 1)
