"""Starts, ranges and deadlines. It is Monday 11 January 2027, 09:00 in Chicago."""

from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import HOUR
from bot.core.reservation import Request
from tests.chat.typist import CHICAGO, refusal, typed
from tests.support.lab import moment


def read(text, now="09:00", zone=CHICAGO):
    return typed(f"/reserve {text}", moment(now), zone)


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
        ("at four pm", "16:00"),
        ("10.45am", "10:45"),
        ("430 p.m.", "16:30"),
        ("2 o'clock in the afternoon", "14:00"),
        ("6ish this evening", "18:00"),
        ("half past ten am", "10:30"),
        ("quarter to 1pm", "12:45"),
        ("ten past six pm", "18:10"),
        ("at 5 minutes to noon", "11:55"),
        ("quarter to midnight", "23:45"),
        ("seven forty-five pm", "19:45"),
        ("nine oh five tonight", "21:05"),
        ("6 in the morning", "tue 06:00"),
        ("2 at night", "tue 02:00"),
        ("at 14.30", "14:30"),
        ("at 15h30", "15:30"),
        ("tomorrow at 9h", "tue 09:00"),
        ("at 0930", "09:30"),
        ("at 15", "15:00"),
        ("at twenty after 3pm", "15:20"),
        ("wed afternoon at 4", "wed 16:00"),
        ("tomorrow night at 9", "tue 21:00"),
        ("the day after tomorrow at noon", "wed 12:00"),
        ("this coming thu 3pm", "thu 15:00"),
        ("in forty minutes", "09:40"),
        ("in an hour's time", "10:00"),
        ("in 2 days' time", "wed 09:00"),
        ("in 3 days at 4pm", "thu 16:00"),
        ("a week from today at 9am", "2027-01-18T09:00-06:00"),
        ("3 days from tomorrow at noon", "fri 12:00"),
        ("friday next week 10am", "2027-01-22T10:00-06:00"),
        ("next week on mon at 2pm", "2027-01-18T14:00-06:00"),
        ("wed this week at 2pm", "wed 14:00"),
        ("the 14th at 9am", "thu 09:00"),
        ("thursday the fourteenth at 9am", "thu 09:00"),
        ("13th of january, 9am", "wed 09:00"),
        ("the second at 9am", "2027-02-02T09:00-06:00"),
        ("14/1 9am", "thu 09:00"),
        ("1/14/2027 9am", "thu 09:00"),
        ("2/2 9am", "2027-02-02T09:00-06:00"),
        ("15-Jan-2027 9am", "fri 09:00"),
        ("feb 29 9am", "2028-02-29T09:00-06:00"),
        ("2027-01-15T09:00", "fri 09:00"),
        ("2027-01-15T09:00:00Z", "fri 03:00"),
        ("2027-01-15T09:00-05:00", "fri 08:00"),
        ("6pm CET", "11:00"),
        ("1pm ET", "12:00"),
        ("jul 1 1pm eastern time", "2027-07-01T12:00-05:00"),
        ("10am PST", "12:00"),
        ("2pm CST", "14:00"),
        ("wed 9am JST", "tue 18:00"),
        ("6pm Europe/Oslo", "11:00"),
    ],
)
@pytest.mark.parametrize("order", ["2h {}", "{} for 2h", "{} 2h"])
def test_starts(order, text, start):
    assert read(order.format(text)) == Request(1, 2 * HOUR, start=moment(start))


@pytest.mark.parametrize("words", ["from now", "later", "hence"])
def test_a_second_length_may_say_when(words):
    assert read(f"2h olvi-1 half an hour {words}") == Request(1, 2 * HOUR, "olvi-1", moment("09:30"))


def test_for_makes_it_the_length():
    assert read("for 2 hours from now") == Request(1, 2 * HOUR, at_once=True)
    assert read("for a week from today at 5pm") == Request(1, 168 * HOUR, start=moment("17:00"))


def test_a_figure_beside_a_part_of_the_day_is_the_hour_once_the_count_is_known():
    assert read("2 gpus 2h 8 this evening").start == moment("20:00")
    assert refusal("/reserve 2h 8 this evening").fixes == (
        "/reserve 2h 8:00pm this evening",
        "/reserve 2h 8 gpus this evening",
    )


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
        ("between 2 and 4pm", "14:00", "16:00"),
        ("between 9:30 and 11:00 on wed", "wed 09:30", "wed 11:00"),
        ("10am thru 1pm", "10:00", "13:00"),
        ("this evening from 7 to 9", "19:00", "21:00"),
        ("7 to 9 tomorrow evening", "tue 19:00", "tue 21:00"),
        ("10pm-2am tonight", "22:00", "tue 02:00"),
        ("from 10am until 5pm today", "10:00", "17:00"),
        ("fri night 10-2", "fri 22:00", "sat 02:00"),
        ("jan 30 9am to the 2nd at 9am", "2027-01-30T09:00-06:00", "2027-02-02T09:00-06:00"),
        ("from 14h to 18h30", "14:00", "18:30"),
        ("from 1400 to 1800", "14:00", "18:00"),
        ("fri 20:00-24:00", "fri 20:00", "sat 00:00"),
        ("6pm-8pm CET", "11:00", "13:00"),
        ("tomorrow 6pm until wed 5pm AoE", "tue 18:00", "wed 23:00"),
        ("noon until jan 12 AoE", "12:00", "wed 05:59"),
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


def test_after_is_a_lower_bound():
    assert read("2h after 6pm").after == moment("18:00")
    assert read("2h tomorrow after 6pm").after == moment("tue 18:00")


def test_times_are_read_in_the_senders_zone():
    assert read("2h at 6pm", zone=ZoneInfo("Europe/Oslo")).start == moment("11:00")


def test_a_range_over_a_clock_change_is_as_long_as_it_lasts():
    assert read("11pm-6am", now="2027-03-13T12:00-06:00").length == 6 * HOUR


@pytest.mark.parametrize(
    ("text", "home", "offsets"),
    [
        ("jul 1 9am CET", "America/Chicago", ["UTC+2", "UTC+1"]),
        ("jul 1 9am CST", "America/Chicago", ["UTC-5", "UTC-6"]),
        ("fri 9am PDT", "America/Chicago", ["UTC-8", "UTC-7"]),
        ("fri 9am CST", "Europe/Oslo", ["UTC-6", "UTC+8"]),
        ("fri 9am IST", "America/Chicago", ["UTC+5:30", "UTC+2", "UTC+1"]),
        ("jul 1 9am GMT", "Europe/London", ["UTC+1", "UTC"]),
    ],
)
def test_a_zone_that_could_mean_two_instants_offers_each(text, home, offsets):
    fixes = refusal(f"/reserve 2h {text}", zone=ZoneInfo(home)).fixes
    assert [fix.split()[-1] for fix in fixes] == offsets
    assert len({typed(fix).start for fix in fixes}) == len(offsets)


def test_an_abbreviation_of_the_senders_own_zone_is_that_zone():
    assert read("2h fri 9am IST", zone=ZoneInfo("Asia/Kolkata")).start == moment("2027-01-15T09:00+05:30")
    assert read("2h jul 1 9am MST", zone=ZoneInfo("America/Phoenix")).start == moment("2027-07-01T09:00-07:00")


@pytest.mark.parametrize(
    ("text", "deadline"),
    [
        ("by fri 5pm", "fri 17:00"),
        ("before 7pm", "19:00"),
        ("due by noon tomorrow", "tue 12:00"),
        ("deadline: wed 9:30", "wed 09:30"),
        ("by 8am", "tue 08:00"),
        ("by Jan 15 AoE", "sat 05:59"),
        ("by friday AoE", "sat 05:59"),
        ("by fri 5pm AoE", "fri 23:00"),
        ('for "ICML" by thu at 2pm', "thu 14:00"),
        ('for "ICML" by by 5 o\'clock this afternoon', "17:00"),
    ],
)
def test_deadlines(text, deadline):
    request = read(f"2h {text}")
    assert (request.deadline, request.start, request.after) == (moment(deadline), None, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("after 2pm by 7pm", {"after": "14:00", "deadline": "19:00"}),
        ("by 7pm after wed 2pm", {"after": "wed 14:00", "deadline": "wed 19:00"}),
        ("tomorrow after 6pm by 9am", {"after": "tue 18:00", "deadline": "wed 09:00"}),
        ("after tue 6am by tue 2pm", {"after": "tue 06:00", "deadline": "tue 14:00"}),
        ("thu 10am by 7pm", {"start": "thu 10:00", "deadline": "thu 19:00"}),
        ("by fri 5pm at 2pm", {"start": "14:00", "deadline": "fri 17:00"}),
        ("after 2pm by fri AoE", {"after": "14:00", "deadline": "sat 05:59"}),
    ],
)
def test_a_deadline_counts_from_the_start_or_lower_bound(text, expected):
    assert read(f"2h {text}") == Request(1, 2 * HOUR, **{name: moment(when) for name, when in expected.items()})


def test_minutes_after_the_hour_need_no_at_once_the_count_is_known():
    assert read("2h 2 gpus twenty after 3pm").start == moment("15:20")
