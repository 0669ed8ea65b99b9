"""`dibs run`: waiting, the job's surroundings, and outages."""

import signal

import pytest

from tests.shell.node import outcome, read_until

HELD_JOB = ["sh", "-c", "echo started; read line; exit 3"]


def test_a_job_gets_its_gpus_its_streams_and_its_arguments_and_gives_its_status(node, bot):
    job = ["sh", "-c", 'echo "$CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES $*"; cat; exit 7', "sh", "--now", "--", "-h"]
    dibs = node.start_run("--gpus", "2", "--for", "6h", "--note", "a test", "--", *job)
    printed = "PCI_BUS_ID GPU-a,GPU-b --now -- -h\ntyped"
    assert outcome(dibs, "typed") == (7, printed, "They are yours\nfinish done\n")
    run, finish = bot.hears("run"), bot.hears("finish")
    assert [run[field] for field in ("gpus", "text", "note", "at_once")] == [2, "6h", "a test", False]
    assert (finish["run"], finish["status"]) == (run["run"], 7)


def test_a_job_that_is_killed_is_reported_as_a_shell_would(node, bot):
    assert outcome(node.start_run("--", "sh", "-c", "kill -PIPE $$"))[0] == 128 + signal.SIGPIPE
    assert bot.heard("finish", "status") == [-signal.SIGPIPE]


@pytest.mark.parametrize(
    ("arguments", "expected", "cause"),
    [
        (["--", "no-such-program"], 127, "command not found"),
        (["--", "/etc/passwd"], 126, "not executable"),
        (["--for", "6h", "--"], 2, "no command"),
        (["--gpus", "many", "--", "true"], 2, "whole number"),
        (["--gpu", "2", "--", "true"], 2, "--gpu"),
    ],
)
def test_a_mistake_is_caught_before_anything_is_reserved(node, bot, arguments, expected, cause):
    status, _, told = node.dibs("run", *arguments)
    assert (status, cause in told, bot.calls) == (expected, True, [])


def test_a_program_that_fails_to_start_gives_its_gpus_back(node, bot):
    (script := node.folder / "script").write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    status, _, told = node.dibs("run", "--", script)
    assert (status, "cannot start" in told, bot.heard("finish", "status")) == (126, True, [126])


def test_a_refusal_runs_nothing(node, bot):
    bot.answers("run", bot.reply("refused", "No room"), bot.waiting())
    assert outcome(node.start_run("--now", "--", "echo", "ran")) == (125, "", "No room\n")
    assert (bot.heard("run", "at_once"), len(bot.calls)) == ([True], 1)
    bot.answers("poll", bot.reply("refused", "R1 was cancelled"))
    status, printed, told = outcome(node.start_run("--", "echo", "ran"))
    assert (status, printed, "R1 was cancelled" in told) == (125, "", True)


def test_with_no_agent_nothing_is_waited_for(bare_node):
    status, printed, told = bare_node.dibs("run", "--", "echo", "ran")
    assert (status, printed, "Nothing was done" in told) == (125, "", True)


def test_a_wait_adds_few_lines_to_a_log(node, bot):
    bot.answers("run", bot.waiting(3600))
    bot.answers("poll", *[bot.waiting(3600 - second) for second in range(8)], bot.ready())
    status, printed, told = outcome(node.start_run("--", "echo", "ran"))
    booked, countdown, *rest = told.splitlines()
    assert (status, printed, booked, rest) == (0, "ran\n", "R1 is booked", ["They are yours", "finish done"])
    assert countdown.startswith("Starts in ")


@pytest.mark.parametrize(("number", "expected"), [(signal.SIGINT, -2), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_giving_up_finishes_with_no_status(node, bot, number, expected):
    bot.answers("run", bot.waiting(None))
    bot.answers("poll", bot.waiting(None))
    dibs = node.start_run("--", "echo", "ran")
    read_until(dibs.stderr, "Waiting for GPUs")
    dibs.send_signal(number)
    assert (*outcome(dibs)[:2], bot.heard("finish", "status")) == (expected, "", [None])


def test_a_request_with_no_answer_is_repeated_as_the_same_run_unless_it_cannot_wait(node, bot):
    bot.answers("run", bot.HANG_UP, bot.error(503, "cannot save"), bot.ready(), bot.HANG_UP)
    assert outcome(node.start_run("--", "echo", "ran"))[:2] == (0, "ran\n")
    assert bot.heard("run", "run") == bot.heard("finish", "run") * 3
    assert outcome(node.start_run("--now", "--", "echo", "ran"))[:2] == (125, "")
    assert bot.heard("finish", "status") == [0, None]


def test_waiting_outlasts_the_bot_and_the_agent(node, bot):
    bot.answers("run", bot.waiting())
    bot.answers("poll", bot.HANG_UP)
    dibs = node.start_run("--", "echo", "ran")
    read_until(dibs.stderr, "the bot did not answer")
    node.stop_agent()
    read_until(dibs.stderr, "cannot reach this node's gpudibs agent")
    bot.answers("poll", bot.ready())
    node.start_agent(bot.url, bot.TOKEN)
    assert outcome(dibs)[:2] == (0, "ran\n")


def test_a_running_job_is_polled_for_and_untouched_by_any_answer(node, bot):
    bot.answers("poll", bot.ready(), bot.reply("refused", "R1 has ended"), bot.HANG_UP, bot.HANG)
    bot.answers("finish", bot.HANG_UP, bot.reply("done", "Released"))
    dibs = node.start_run("--", *HELD_JOB)
    polled = {bot.hears("poll")["run"] for _ in range(4)}
    status, _, told = outcome(dibs, "\n")
    assert (status, told.endswith("Released\n"), bot.heard("finish", "run")) == (3, True, [*polled] * 2)


def test_when_the_gpus_cannot_be_given_back_the_person_is_told_what_to_type(node):
    dibs = node.start_run("--", *HELD_JOB)
    read_until(dibs.stdout, "started")
    node.stop_agent()
    status, _, told = outcome(dibs, "\n")
    assert (status, "`dibs release`" in told) == (3, True)
