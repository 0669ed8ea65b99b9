"""Counts, lengths, nodes and notes. It is Monday 11 January 2027, 09:00 in Chicago."""

import pytest

from bot.chat.text import Misread, tidy
from bot.core.clock import HOUR, MINUTE
from bot.core.reservation import Request
from tests.chat.typist import CHICAGO, typed
from tests.support.lab import moment


def read(text, now="09:00", zone=CHICAGO):
    return typed(f"/reserve {tidy(text)}", moment(now), zone)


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
        "I need 4 gpus for 6 hours or so on olvi-2, thank you!",
        "me a 6-hour slot with 4 gpus on olvi-2",
        "just four gpus, 6h max, olvi-2",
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
        ("forty-five minutes", 45),
        ("half hour", 30),
        ("1/2h", 30),
        ("1.25h", 75),
        ("1 1/2 hours", 90),
        ("3/4 hour", 45),
        ("1½ hours", 90),
        ("three quarters of an hour", 45),
        ("two and a half days", 3600),
        ("an hour and a quarter", 75),
        ("3 hours twenty", 200),
        ("1h 30", 90),
        ("1d, 3h and 10m", 1630),
        ("1 day and half an hour", 1470),
        ("a fortnight", 20160),
        ("2 hrs. 5 mins.", 125),
    ],
)
def test_lengths(text, minutes):
    assert read(text) == Request(1, minutes * MINUTE)


@pytest.mark.parametrize(
    "note",
    [
        "next week",
        "the weekend",
        "this evening",
        "a 9 p.m. run",
        "9.30am",
        "demo after 6",
        "the 15th",
        "it on 4 A100s",
        "tomorow",
        "ICML on the second",
        "ICML in an hour",
        "a run on ovli-2",
        "eval on node two",
        "eval, whole node",
        "eval on both gpus",
        "eval 4xA100",
        "eval gpus=4",
        "eval after lunch",
        "eval after R1",
        "eval by end of day",
        "eval every day",
        "eval next month",
        "eval in March",
        "eval tonite",
        "eval around 3",
        "eval @3",
        "later",
        "4",
        "a run on olvi-3",
    ],
)
def test_a_note_that_may_hold_a_time_or_count_is_queried(note):
    with pytest.raises(Misread, match="part of the note"):
        read(f"2h for {note}")


@pytest.mark.parametrize(
    ("text", "note"),
    [("for 2h for ICML ablations.", "ICML ablations"), ("2h for “6h run on olvi-2”", "6h run on olvi-2")],
)
def test_notes_keep_their_case(text, note):
    assert read(text) == Request(1, 2 * HOUR, note=note)


@pytest.mark.parametrize(
    "note",
    [
        "llama 3",
        "the second run",
        "a case study",
        "ICML deadline",
        "CT scans",
        "Bob's 7B",
        "lunch talk",
        "A100 test",
        "yolo2",
        "later layers",
    ],
)
def test_an_ordinary_note_is_kept(note):
    assert read(f"2h for {note}").note == note


def test_a_note_in_quotes_may_stand_anywhere():
    assert read('for "the "6h" run", 4 gpus 2h') == Request(4, 2 * HOUR, note='the "6h" run')


def test_the_next_hours_start_now():
    assert read("2 gpus on any node for the next 3 hours for ICML") == Request(2, 3 * HOUR, at_once=True, note="ICML")
