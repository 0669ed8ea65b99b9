"""What people type. It is Monday 11 January 2027, 09:00 in Chicago."""

from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.chat.arguments import Arguments
from bot.chat.commands import COMMANDS, Ask, perform
from bot.chat.lengths import read_length, show_length
from bot.chat.text import Misread, is_for_the_bot, tidy
from bot.chat.wording.refusals import refused
from bot.chat.wording.voice import Voice
from bot.cli.sandbox import OLVI_ZONE
from bot.core.clock import HOUR, MINUTE
from bot.core.model import Gpu, Node, Request
from bot.core.policy import Policy
from bot.core.refusals import Refusal
from bot.core.state import State, Turn
from tests.support.lab import moment


def turn(now="09:00"):
    state = State.empty()
    for name in ("olvi-1", "olvi-2"):
        state.nodes.put(Node(name, "", None, gpus=tuple(Gpu(index, None, None) for index in range(8))))
    return Turn(Policy(OLVI_ZONE), state, moment(now))


def read(text, now="09:00", zone=OLVI_ZONE):
    return Arguments(turn(now), zone, "reserve", tidy(text)).request()


@pytest.mark.parametrize(
    "text",
    [
        "4 gpus 6h olvi-2",
        "olvi2 6h 4gpu",
        "4 GPUs for 6 Hours on OLVI-2.",
        "4x ~6h on olvi–2",
        "4\u00a0gpus\u00a06h\u200b olvi‑2\n",
        "four gpus, six hours, olvi_2 please",
        "４ gpus for about 6 hrs olvi-2",
        "`4 gpus 360 min olvi-2`",
    ],
)
def test_untidy_text_reads_as_clean_text(text):
    assert read(text) == Request(4, 6 * HOUR, "olvi-2")


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("90 min", 90),
        ("1h30m", 90),
        ("1h30", 90),
        ("1 hour and 30 minutes", 90),
        ("1.5 days", 2160),
        ("1 week", 10080),
        ("half an hour", 30),
        ("an hour", 60),
        ("1-12:00:00", 2160),
        ("90s", 2),
    ],
)
def test_lengths(text, minutes):
    assert read(text) == Request(1, minutes * MINUTE)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("at 2pm", "14:00"),
        ("8am", "tue 08:00"),
        ("9:30", "09:30"),
        ("3:30", "tue 03:30"),
        ("12am", "tue 00:00"),
        ("noon", "12:00"),
        ("tmrw 9am", "tue 09:00"),
        ("9 a.m. tomorrow", "tue 09:00"),
        ("tonight at 8", "20:00"),
        ("fri 14:00", "fri 14:00"),
        ("mon 2pm", "14:00"),
        ("mon 8am", "2027-01-18T08:00-06:00"),
        ("in 3 hours", "12:00"),
        ("2027-01-15 09:00", "fri 09:00"),
        ("Fri Jan 15th 9am", "fri 09:00"),
        ("10 jan 9am", "2028-01-10T09:00-06:00"),
        ("5pm UTC", "11:00"),
        ("wed 9am UTC+5:30", "tue 21:30"),
    ],
)
@pytest.mark.parametrize("order", ["2h {}", "{} for 2h", "{} 2h"])
def test_starts(order, text, start):
    assert read(order.format(text)) == Request(1, 2 * HOUR, start=moment(start))


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("6pm-2am", "18:00", "tue 02:00"),
        ("3-4pm", "15:00", "16:00"),
        ("11-1pm", "11:00", "13:00"),
        ("10am to 6", "10:00", "18:00"),
        ("9:30 - 1:00", "09:30", "13:00"),
        ("9:30-22:00", "09:30", "22:00"),
        ("10-17", "10:00", "17:00"),
        ("from 5 until 6pm", "17:00", "18:00"),
        ("22:00-06:00", "22:00", "tue 06:00"),
        ("1pm-2pm tomorrow", "tue 13:00", "tue 14:00"),
        ("from 6pm until wed 9am", "18:00", "wed 09:00"),
        ("fri 5pm till mon 9am", "fri 17:00", "2027-01-18T09:00-06:00"),
    ],
)
def test_ranges(text, start, end):
    assert read(text) == Request(1, moment(end) - moment(start), start=moment(start))


def test_until_and_the_current_minute_start_now():
    assert read("until wed noon") == Request(1, 51 * HOUR, at_once=True, until=moment("wed 12:00"))
    assert read("2h at 9am", now="09:00:30") == Request(1, 2 * HOUR, at_once=True)


def test_after_midnight_tonight_is_the_night_that_has_begun():
    assert read("until 3am tonight", now="00:30").until == moment("03:00")
    assert read("until 3am tonight", now="23:30").until == moment("tue 03:00")


@pytest.mark.parametrize(
    "note",
    ["next week", "the weekend", "this evening", "a 9 p.m. run", "9.30am", "demo after 6", "the 15th", "it on 4 A100s"],
)
def test_a_note_that_may_hold_a_time_or_count_is_queried(note):
    with pytest.raises(Misread, match="part of the note"):
        read(f"2h for {note}")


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
    with pytest.raises(Misread) as refusal:
        perform(turn(), Ask("alice", command))
    assert list(refusal.value.fixes) == fixes


def test_after_is_a_lower_bound():
    assert read("2h after 6pm").after == moment("18:00")
    assert read("2h tomorrow after 6pm").after == moment("tue 18:00")


def test_times_are_read_in_the_senders_zone():
    assert read("2h at 6pm", zone=ZoneInfo("Europe/Oslo")).start == moment("11:00")


def test_a_range_over_a_clock_change_is_as_long_as_it_lasts():
    assert read("11pm-6am", now="2027-03-13T12:00-06:00").length == 6 * HOUR


@pytest.mark.parametrize(
    ("text", "note"),
    [("for 2h for ICML ablations.", "ICML ablations"), ("2h for “6h run on olvi-2”", "6h run on olvi-2")],
)
def test_notes_keep_their_case(text, note):
    assert read(text) == Request(1, 2 * HOUR, note=note)


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("4 gpus", "how long", "4 gpus for 1h"),
        ("2h at 8", "“8” alone", "2h at 8am"),
        ("4 6h", "“4” alone", "4 gpus 6h"),
        ("6-8h", "is a range", "6h"),
        ("2h 3h", "both", "2h"),
        ("2h tomorrow", "needs a time", "2h tomorrow 9am"),
        ("2h olvi-3", "no node called", "2h olvi-1"),
        ("2h olvi-1 olvi-2", "one node", "2h olvi-1"),
        ("0 gpus 2h", "no GPUs", "1 gpu 2h"),
        ("3h 1pm-2pm", "is 1h", "1pm-2pm"),
        ("2h fri midnight", "start or its end", "2h fri 00:00"),
        ("4 gpus for ICML 6h", "part of the note", '4 gpus 6h for "ICML"'),
        ("2h for ICML on olvi-2", "part of the note", '2h on olvi-2 for "ICML"'),
        ("2h 2027-11-07 01:30", "clocks change", "2h 2027-11-07 01:30 UTC-5"),
        ("2h 2027-03-14 02:30", "clocks change", "2h 2027-03-14 02:30 UTC-6"),
        ("2h 3/4 9am", "more than one way", None),
        ("2h today 8am", "in the past", None),
        ("2h thu jan 15 9am", "is a Friday", None),
        ("2h feb 30 9am", "no such date", None),
        ("2h at 25:00", "no such time", None),
        ("2h at 13pm", "no such time", None),
        ("2h next fri 9am", "“next”", None),
        ("at 14h", "“14h”", None),
        ("1.5 gpus 2h", "“1.5”", None),
        ("-2 gpus 2h", "“-2”", None),
        ("0m", "no time at all", None),
        ("2h at", "missing after “at”", None),
        ("2h now after 6pm", "not both", None),
        ("6pm-2am tomorrow", "only of the end", None),
        ("from 10am until 5pm fri", "only of the end", None),
        ("fri 6pm - fri 2am", "ends before it starts", None),
        ("4 until 6pm", "“4” alone", "4 gpus until 6pm"),
        ("2 olvi-1 until 6pm", "“2” alone", "2 gpus olvi-1 until 6pm"),
        ("4 6h tonight", "“4” alone", None),
        ("tonight 1,5h", "“1,5”", None),
        ("tomorrow 2-4:30", "“2” alone", None),
        ("2-12:00", "“2” alone", None),
        ("1-00:00", "“1” alone", None),
        ("until 5:30", "am or pm", "until 5:30pm"),
        ("22:00-11:00", "am or pm", "22:00-11:00pm"),
        ("2h 9am tonight", "not at night", "2h 9am"),
        ("2h for demo (olvi-2)", "part of the note", '2h for "demo (olvi-2)"'),
        ("9-5", "alone", None),
        ("2h by fri 5pm", "deadline", None),
        ("2h for " + "x" * 201, "200", None),
    ],
)
def test_doubt_is_refused_with_its_cause_and_a_fix_that_works(text, cause, fix):
    with pytest.raises(Misread) as refusal:
        read(text)
    assert cause in refusal.value.cause
    if fix:
        assert refusal.value.fixes[0] == f"/reserve {fix}"
        assert read(fix).length


@pytest.mark.parametrize(
    ("post", "is_command"),
    [(" /free", True), ("/frobnicate", True), ("is /free broken?", False), ("/data is full", False), ("/a/b", False)],
)
def test_chatter_is_not_a_command(post, is_command):
    assert is_for_the_bot(post) == is_command


@given(st.integers(1, 10**6))
def test_a_length_reads_back_as_written(minutes):
    assert read_length(show_length(minutes * MINUTE)) == minutes * MINUTE


WORDS = """4 0 12 99999 gpus x 6h 1.5d 9999w 1h30 at after until to - in for by on now today tonight tomorrow fri jan 31
feb 9am 12:30 midnight noon utc utc+14 utc-99 olvi-1 olvi R1 #2 2027-01-15 9999-12-31 0000-00-00 " , . ~ @ İ"""
TEXT = st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join) | st.text(max_size=40)


@settings(max_examples=1500)
@given(st.sampled_from([*COMMANDS, *["reserve"] * 20]), TEXT)
def test_any_text_gives_an_answer_or_a_refusal(verb, text):
    this_turn = turn()
    try:
        assert perform(this_turn, Ask("alice", f"/{verb} {text}")).view.title
    except (Misread, Refusal) as error:
        assert refused(Voice(this_turn, OLVI_ZONE), error).title
