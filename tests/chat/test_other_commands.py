"""The arguments of commands other than /reserve. It is Monday 11 January 2027, 09:00 in Chicago."""

import pytest

from bot.chat.call import Ask
from bot.chat.commands import perform
from bot.chat.grammar import is_plain_word
from bot.chat.text import Misread, is_for_the_bot
from bot.core.clock import HOUR, MINUTE
from bot.core.filters import ANY
from bot.core.placing import Change
from tests.chat.typist import refusal, turn, typed
from tests.support.lab import moment


@pytest.mark.parametrize(
    ("command", "value"),
    [
        ("/resize R1 2", ("R1", 2)),
        ("/resize r1 to 2 gpus", ("R1", 2)),
        ("/resize #1 two", ("R1", 2)),
        ("/resize 2 gpus", (None, 2)),
        ("/resize R1 down to 2", ("R1", 2)),
        ("/resize R1 up to 4 gpus", ("R1", 4)),
        ("/move it over to olvi2", (None, Change(node="olvi-2"))),
        ("/move my reservation to 4pm my time", (None, Change(start=moment("16:00")))),
        ("/approve R1 but only 6", ("R1", Change(6))),
        ("/resize 2", (None, 2)),
        ("/extend R1 2h", ("R1", 2 * HOUR)),
        ("/extend r1 by 2 hours", ("R1", 2 * HOUR)),
        ("/extend #1 +2h", ("R1", 2 * HOUR)),
        ("/extend R1 another hour", ("R1", HOUR)),
        ("/extend R1 by another half hour", ("R1", 30 * MINUTE)),
        ("/extend 2 more hours", (None, 2 * HOUR)),
        ("/extend R1 until 8pm", ("R1", moment("20:00"))),
        ("/extend to 8 tonight", (None, moment("20:00"))),
        ("/extend R1 until 2027-01-11 20:00 UTC+1", ("R1", moment("13:00"))),
        ("/watch", (1, None, ANY)),
        ("/watch 4", (4, None, ANY)),
        ("/watch for 4 gpus", (4, None, ANY)),
        ("/watch 4 gpus on olvi2", (4, "olvi-2", ANY)),
        ("/watch olvi-2", (1, "olvi-2", ANY)),
        ("/approve R1 6", ("R1", Change(6))),
        ("/approve R1 3h", ("R1", Change(length=3 * HOUR))),
        ("/approve 3 hours", (None, Change(length=3 * HOUR))),
        ("/approve R1 6 3h olvi-2 at 4pm", ("R1", Change(6, "olvi-2", moment("16:00"), length=3 * HOUR))),
        ("/approve R1 6 now", ("R1", Change(6, at_once=True))),
        ("/move R1 to olvi2 at 4pm", ("R1", Change(node="olvi-2", start=moment("16:00")))),
        ("/move R1 2 hours from now", ("R1", Change(start=moment("11:00")))),
        ("/object R1 clashes with R2", ("R1", "clashes with R2")),
        ("/object R1 2pm demo", ("R1", "2pm demo")),
        ("/object R1 3 runs are due", ("R1", "3 runs are due")),
        ("/object to r1 - I have a Demo", ("R1", "I have a Demo")),
        ("/object #1: demo", ("R1", "demo")),
        ("/object too long", (None, "too long")),
        ("/ask for an hour and a half", 90 * MINUTE),
    ],
)
def test_arguments_become_values(command, value):
    assert typed(command) == value


@pytest.mark.parametrize(
    ("command", "cause", "fix"),
    [
        ("/resize 1 2", "R1?", "/resize R1 2"),
        ("/resize R1", "new number", "/resize R1 1 gpu"),
        ("/resize R1 by 2", "not “by”", "/resize R1 1 gpu"),
        ("/resize R1 -2", "not “-”", "/resize R1 1 gpu"),
        ("/resize R1 2 3", "both", "/resize R1 2"),
        ("/resize R1 R2 3", "both", "/resize R1 3"),
        ("/resize R1 0", "no GPUs", "/resize R1 1 gpu"),
        ("/resize R1 2 gups", "“gups”", "/resize R1 2 gpus"),
        ("/extend R1 to 8h", "new total", "/extend R1 8h"),
        ("/extend R1 by 8pm", "a length", "/extend R1 until 8pm"),
        ("/extend R1 2", "“2” alone", "/extend R1 2h"),
        ("/extend 1 2h", "R1?", "/extend R1 2h"),
        ("/extend R1 2h olvi-2", "a length", "/extend R1 1h"),
        ("/extend R1 2h until 8pm", "either", "/extend R1 1h"),
        ("/extend R1 until 5:30", "am or pm", "/extend R1 until 5:30pm"),
        ("/extend R1 -2h", "“-2h”", None),
        ("/watch 4 gpus 6h", "“6h”", "/watch 4 gpus"),
        ("/watch olvi-2 at 6", "“6”", "/watch 1 gpu olvi-2"),
        ("/watch 4 olvi-3", "no node called", "/watch 4 olvi-1"),
        ("/approve R1 6 tonight", "“6” alone", "/approve R1 6:00pm tonight"),
        ("/approve R1 at 6", "“6” alone", "/approve R1 at 6am"),
        ("/approve R1 3h from now", "for how long", "/approve R1 for 3h now"),
        ("/approve R1 2h to 4pm", "start or the end", None),
        ("/approve R1 by 5pm", "“by”", None),
        ("/move R1 4pm by 7pm", "“by”", None),
        ("/move R1 3h", "“3h”", None),
        ("/move R1 2pm-4pm", "not a range", None),
        ("/move R1 2 hours later", "Later than what", "/move R1 in 2 hours"),
        ("/move R1 ovli-2", "no node called", "/move R1 olvi-2"),
        ("/object 1 demo", "R1?", "/object R1 demo"),
        ("/object clashes with R2", "put it first", "/object R2 clashes with R2"),
        ("/cancel my R1", "put it first", "/cancel R1"),
    ],
)
def test_doubt_is_refused_with_its_cause_and_a_fix_that_works(command, cause, fix):
    misread = refusal(command)
    assert cause in misread.cause
    assert misread.fixes[:1] == ((fix,) if fix else ())
    assert not fix or typed(fix)


@pytest.mark.parametrize(
    ("command", "fixes"),
    [
        ("/release 2", ["/release R2"]),
        ("/approve 1", ["/approve R1"]),
        ("/move 1 4pm", ["/move R1 4pm"]),
        ("/deny please R1", ["/deny R1"]),
        ("/approve R1 until 6pm", []),
        ("/move R1 till 6pm", []),
        ("/resrve 4 gpus 6h", ["/reserve 4 gpus 6h"]),
        ("/free olvi-3", ["/free olvi-1", "/free olvi-2"]),
    ],
)
def test_a_near_miss_changes_nothing_and_is_corrected(command, fixes):
    with pytest.raises(Misread) as error:
        perform(turn(), Ask("alice", command))
    assert list(error.value.fixes) == fixes


@pytest.mark.parametrize(
    ("post", "is_command"),
    [(" /free", True), ("/frobnicate", True), ("is /free broken?", False), ("/data is full", False), ("/a/b", False)],
)
def test_chatter_is_not_a_command(post, is_command):
    assert is_for_the_bot(post) == is_command


@pytest.mark.parametrize("name", ["olvi-1", "a100", "h100-2", "gpu-one", "central-1", "night-owl", "the-beast"])
def test_names_that_a_node_may_have(name):
    assert is_plain_word(name)


@pytest.mark.parametrize("name", ["fri", "r1", "cet", "six", "by", "evening", "please", "2fast", "two words", ""])
def test_names_that_would_be_read_as_something_else(name):
    assert not is_plain_word(name)
