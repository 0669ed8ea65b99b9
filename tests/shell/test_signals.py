"""`dibs run` with signals and terminals."""

import os
import pty
import shlex
import signal
import sys
from subprocess import PIPE

import pytest

from tests.shell.node import HURRIED_DIBS, outcome, read_until

# Names each signal that it gets. `dibs` handles signals in turn, so a double would come before a later SIGTERM.
LISTENER = """
import os, signal, sys
numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
if "apart" in sys.argv:
    os.setpgrp()
print("listening", flush=True)
while (number := signal.sigwait(numbers)) != signal.SIGTERM:
    print(number.name, flush=True)
"""
LISTEN = ["--", sys.executable, "-c", LISTENER]


@pytest.fixture
def on_terminal(node):
    """Starts a command as tmux or ssh would. Returns it, and the side that a person types into and reads."""

    def start(*command, **streams):
        outer, inner = pty.openpty()
        terminal = node.enter_context(os.fdopen(outer, "r+b", buffering=0))
        take_terminal = (
            "import os, sys; os.close(os.open(os.ttyname(0), os.O_RDWR)); os.execvp(sys.argv[1], sys.argv[1:])"
        )
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], inner) | streams
        process = node.start(sys.executable, "-c", take_terminal, *command, **streams)
        os.close(inner)
        return process, terminal

    return start


def heard_once(dibs, name):
    read_until(dibs.stdout, f"{name}\n")
    dibs.send_signal(signal.SIGCONT)
    dibs.terminate()
    return outcome(dibs)[:2] == (0, "")


def hold_still(dibs):
    """Until the job has taken its own signal, with which a double would otherwise merge."""
    dibs.send_signal(signal.SIGSTOP)
    os.waitpid(dibs.pid, os.WUNTRACED)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGQUIT", "SIGUSR1", "SIGUSR2"])
def test_a_signal_to_dibs_reaches_the_job_once(node, name):
    dibs = node.start_run(*LISTEN)
    read_until(dibs.stdout, "listening\n")
    dibs.send_signal(signal.Signals[name])
    assert heard_once(dibs, name)


def test_a_signal_to_the_group_reaches_the_job_once(node):
    dibs = node.start_run(*LISTEN)
    read_until(dibs.stdout, "listening\n")
    hold_still(dibs)
    os.killpg(dibs.pid, signal.SIGHUP)
    assert heard_once(dibs, "SIGHUP")


def test_a_signal_to_the_group_reaches_a_job_that_has_left_it(node):
    dibs = node.start_run(*LISTEN, "apart")
    read_until(dibs.stdout, "listening\n")
    os.killpg(dibs.pid, signal.SIGUSR1)
    assert heard_once(dibs, "SIGUSR1")


def test_ctrl_c_reaches_the_job_once(on_terminal):
    dibs, terminal = on_terminal(*HURRIED_DIBS, "run", *LISTEN, stdout=PIPE)
    read_until(dibs.stdout, "listening\n")
    hold_still(dibs)
    terminal.write(b"\x03")
    assert heard_once(dibs, "SIGINT")


def test_a_job_that_dies_of_ctrl_c_takes_dibs_with_it_once_the_bot_knows(on_terminal, bot):
    dibs, terminal = on_terminal(*HURRIED_DIBS, "run", "--", "cat")
    terminal.write(b"typed\n")
    read_until(terminal, "yours\r\ntyped")
    terminal.write(b"\x03")
    assert (outcome(dibs)[0], bot.heard("finish", "status")) == (-signal.SIGINT, [-signal.SIGINT])


def test_a_closed_terminal_ends_the_job_and_its_gpus_are_given_back(on_terminal, bot):
    dibs, terminal = on_terminal(*HURRIED_DIBS, "run", "--", "sh", "-c", "echo started; exec sleep 60")
    read_until(terminal, "started")
    terminal.close()
    assert (outcome(dibs)[0], bot.heard("finish", "status")) == (129, [-signal.SIGHUP])


def test_under_nohup_a_hangup_ends_neither_the_wait_nor_the_job(node, bot):
    bot.answers("run", bot.waiting())
    bot.answers("poll", bot.waiting())
    dibs = node.start("nohup", *HURRIED_DIBS, "run", "--", "sh", "-c", "echo started; read line")
    bot.hears("poll")
    os.killpg(dibs.pid, signal.SIGHUP)
    bot.answers("poll", bot.ready())
    read_until(dibs.stdout, "started")
    os.killpg(dibs.pid, signal.SIGHUP)
    assert (outcome(dibs, "\n")[0], bot.heard("finish", "status")) == (0, [0])


def test_ctrl_z_and_fg_work_on_the_job(on_terminal, bot):
    command = shlex.join([*HURRIED_DIBS, "run", "--", "sh", "-c", 'echo started; read line; echo "got $line"'])
    shell, terminal = on_terminal("sh", "-mc", f"{command}; echo suspended; fg >/dev/null")
    read_until(terminal, "started")
    terminal.write(b"\x1a")
    read_until(terminal, "suspended")
    terminal.write(b"more\n")
    read_until(terminal, "got more")
    assert (outcome(shell)[0], bot.heard("finish", "status")) == (0, [0])


def test_on_a_terminal_the_countdown_is_one_line_and_ctrl_c_gives_up(on_terminal, bot):
    bot.answers("run", bot.waiting(7230))
    bot.answers("poll", bot.waiting(90))
    dibs, terminal = on_terminal(*HURRIED_DIBS, "run", "--", "true")
    read_until(terminal, "\r\x1b[KStarts in 2:00:")
    read_until(terminal, "\r\x1b[KStarts in 0:01:")
    assert "\n" not in read_until(terminal, "\r\x1b[KStarts in 0:01:")
    terminal.write(b"\x03")
    assert (outcome(dibs)[0], bot.heard("finish", "status")) == (-signal.SIGINT, [None])
