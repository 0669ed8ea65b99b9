"""Bookings that are refused. It is Monday 11 January 2027, 09:00 in Chicago."""

import pytest

from bot.core.clock import HOUR
from bot.core.reservation import Request
from tests.chat.typist import refusal, typed
from tests.support.lab import moment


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
        ("2h 3/4 9am", "more than one way", "2h thu 2027-03-04 9am"),
        ("2h today 8am", "in the past", None),
        ("2h thu jan 15 9am", "is a Friday", "2h jan 15 9am"),
        ("2h feb 30 9am", "no such date", None),
        ("2h at 25:00", "no such time", None),
        ("2h at 13pm", "no such time", None),
        ("2h next fri 9am", "“next fri”", "2h fri 2027-01-15 9am"),
        ("at 14h", "how long", "at 14h for 1h"),
        ("1.5 gpus 2h", "“1.5”", None),
        ("-2 gpus 2h", "“-2”", None),
        ("0m", "no time at all", None),
        ("2h at", "missing after “at”", None),
        ("2h now after 6pm", "not both", None),
        ("6pm-2am tomorrow", "only of the end", "tomorrow 6pm-2am"),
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
        ("9-5", "alone", "9am-5"),
        ("2h for " + "x" * 201, "200", None),
        ("two to three hours", "is a range", "2 hours"),
        ("between 2 and 4 gpus 1h", "is a range", "2 gpus 1h"),
        ("for a few hours", "too vague", "for 3 hours"),
        ("a month", "no fixed length", None),
        ("2h yesterday 5pm", "in the past", None),
        ("2h this mon 8am", "in the past", None),
        ("2h fri or sat 9am", "a choice", None),
        ("6h 10", "“10” alone", None),
        ("4 2h after 6pm", "“4” alone", "4 gpus 2h after 6pm"),
        ("4 2h at 3pm", "“4” alone", "4 gpus 2h at 3pm"),
        ("2h half past three", "am or pm", "2h 3:30pm"),
        ("2h ten thirty", "am or pm", "2h 10:30pm"),
        ("2h at 5 o'clock", "am or pm", "2h at 5:00pm"),
        ("2h at 15.01", "time or a date", "2h at 15:01"),
        ("2h by 14h30", "is a length", "2h by 14:30"),
        ("4 gpus 12:00:00", "for how long", "4 gpus 12h"),
        ("4 gpus 2 hours from now", "for how long", "4 gpus for 2 hours now"),
        ("2h 30 minutes from now", "for how long", None),
        ("2h tomorrow morning", "needs a time", "2h tomorrow morning 9am"),
        ("2h 5pm in the morning", "not in the morning", "2h 5pm"),
        ("2h tomorrow morning at 12", "am or pm", None),
        ("2h fri night at 1", "after midnight", "2h 2027-01-16 01:00"),
        ("2h in 24 hours at 5pm", "a time already", None),
        ("2h the first monday at 9am", "don't understand", None),
        ("2h 13/13 9am", "no such date", None),
        ("2h 24/7 from 9am", "“24/7”", None),
        ("2h 9am Europe/Atlantis", "no such time zone", None),
        ("2h tomorrow 9am JST", "date in JST differs", "2h 2027-01-12 9am jst"),
        ("2h 2027-11-07 01:30 ET", "clocks change", "2h 2027-11-07 01:30 UTC-4"),
        ("2h by friday", "needs a time", "2h by friday 9am"),
        ("2h by 5", "“5” alone", "2h by 5am"),
        ("2h by today 8am", "in the past", None),
        ("2h by now", "not after the start", None),
        ('2h for "ICML" by', "missing after “by”", None),
        ("2h tomorrow by 5pm", "day of the deadline", "2h by tomorrow 5pm"),
        ("2h after fri 6pm by fri 2pm", "ends before it starts", None),
        ("2h after 2pm by 11pm CET", "also in CET", "2h after 2pm cet by 11pm cet"),
        ("2h start by 5pm", "“by”", None),
        ("2h for ICML by fri 5pm", "part of the note", '2h by fri 5pm for "ICML"'),
        ('2h for "a" by 5pm for "b"', "where the note ends", None),
        ("2h tomorow 9am", "“tomorow”", "2h tomorrow 9am"),
        ("2h firday 9am", "“firday”", "2h friday 9am"),
        ("4 gups 6 hourz", "“gups”", "4 gpus 6 hours"),
        ("4 gpus for 6 hourz", "part of the note", "4 gpus 6 hours"),
        ("6h olvi 2", "the node?", "6h olvi-2"),
        ("1.30h", "more than one way", "1h30m"),
        ("2.45 hours", "more than one way", "2h45m"),
        ("2/3 days", "more than one way", "2 days"),
        ("4 gpus 09h00", "more than one way", None),
        ("4 gpus 0900 hrs", "more than one way", None),
        ("2h at 1pm by 5:30", "am or pm", "2h at 1pm by 5:30pm"),
        ("2h by jan 20 11:59 AoE", "am or pm", "2h by jan 20 11:59pm aoe"),
        ("2h after 2pm before 7pm tomorrow", "only of the end", "2h after tomorrow 2pm before 7pm"),
        ("9:30 till 11:00 on thursday", "only of the end", "thursday 9:30 till 11:00"),
        ("the 20th 5pm to the 20th 9am", "ends before it starts", None),
        ("2h after jan 20 9am by jan 19 5pm", "ends before it starts", None),
        ("2h the morning after friday 9am", "which day", None),
        ("from 2h to 4h", "is a length", None),
        ("2h by fri 24:00", "no such time", None),
        ("2h 10 after 3pm", "“10” alone", "2h 10 gpus after 3pm"),
        ("1 gpu 2 hours 20 after 3pm", "“20” alone", None),
        ("a week from today at 5pm", "for how long", "for a week from today at 5pm"),
        ("2h sunday next week 9am", "People differ", "2h sun 2027-01-17 9am"),
        ("2h fri next week jan 15 9am", "is not", "2h jan 15 9am"),
        ("2h 6pm max", "“max”", None),
        ("2h max 6pm", "“max”", None),
        ("2h just before 5pm", "“just”", None),
        ("2 gpus 2h wed 20 after 3pm", "“20” alone", None),
        ("2h " + "please " * 50, "too long", None),
    ],
)
def test_doubt_is_refused_with_its_cause_and_a_fix_that_works(text, cause, fix):
    misread = refusal(f"/reserve {text}")
    assert cause in misread.cause
    if fix:
        assert misread.fixes[0] == f"/reserve {fix}"
        assert typed(f"/reserve {fix}").length


def test_a_length_shorter_than_its_range_may_be_a_window():
    window = typed(refusal("/reserve 4 gpus 2h olvi-1 between 1pm and 6pm").fixes[-1])
    assert window == Request(4, 2 * HOUR, "olvi-1", after=moment("13:00"), deadline=moment("18:00"))


def test_ten_to_six_may_be_a_time_or_a_range():
    as_range, as_time, _ = map(typed, refusal("/reserve 2h ten to six pm").fixes)
    assert (as_range.start, as_time.start) == (moment("10:00"), moment("17:50"))


def test_a_fix_that_is_a_dead_end_is_not_offered():
    assert refusal("/reserve 2h today at 4").fixes == ("/reserve 2h today at 4pm",)
