import pytest

from tests.support.lab import moment

NEXT_MONDAY = "2027-01-18T08:00-06:00"


@pytest.fixture
def lab(make_lab):
    return make_lab(weekly_digest=True)


def work(lab):
    job = lab.alice.runs("olvi-1", [0, 1])
    lab.wait("10h")
    lab.stop(job)


def test_it_comes_once_when_mondays_quiet_hours_end(lab):
    work(lab)
    lab.at("2027-01-18T09:00-06:00")
    assert lab.admin.reads("digest", NEXT_MONDAY).text.splitlines() == [
        "The lab's week, Mon 11 Jan – Sun 17 Jan",
        "Utilisation: 1%: 20 of 2,544 GPU-hours",
        "Reserved: nothing",
        "Used most: alice (20)",
        "No breaches, disputes, no-shows, node outages or undelivered messages.",
        "[Use by person] /usage everyone last week",
    ]
    lab.restart()
    lab.wait("15d")  # and nothing happens in those weeks


def test_it_counts_each_trouble_once_however_many_admins_heard(make_lab):
    lab = make_lab(weekly_digest=True, admins=["admin", "erin"])
    lab.carol.says("/reserve 2 gpus 6h olvi-2 now")
    lab.dave.says("/object R1 demo")
    lab.dave.says("/escalate R1")
    lab.admin.says("/pause")
    job = lab.bob.runs("olvi-1", range(5))
    lab.wait("1h")
    lab.admin.says("/resume")
    lab.wait("7h")
    lab.stop(job)
    for _ in range(2):
        lab.reporting("olvi-2", False)
        lab.wait("1h")
        lab.reporting("olvi-2", True)
    lab.at("sun 23:00")
    asked_for = lab.admin.says("/digest").text
    lab.ignore_unread()
    lab.at(NEXT_MONDAY)
    sent = lab.admin.reads("digest").text
    assert sent == lab.erin.reads("digest").text
    for text in (sent, asked_for):
        assert text.splitlines()[2:-1] == [
            "Reserved: 2 GPU-hours, 0 of them used (0%)",
            "Used most: bob (40)",
            "Breaches: 1 (1 escalated)",
            "Disputes: 1",
            "No-shows: 1 (released unused)",
            "Node outages: 2 (olvi-2 ×2)",
            "No undelivered messages.",
        ]


@pytest.mark.parametrize(
    ("down_for", "comes_at"),
    [
        ("2h", NEXT_MONDAY),
        ("1d", "2027-01-18T12:00-06:00"),
        ("36h", "2027-01-19T08:00-06:00"),
        ("4d", None),
        ("22d", None),
    ],
)
def test_downtime_delays_it_but_leaves_no_backlog(lab, down_for, comes_at):
    work(lab)
    lab.at("sun 12:00")
    lab.restart(down_for)
    lab.wait("2d")
    assert lab.unread() == ([("admin", "digest", moment(comes_at))] if comes_at else [])
    lab.ignore_unread()


@pytest.mark.parametrize(
    ("start", "wanted", "count"), [("thu 15:00", True, 1), ("fri 09:00", True, 0), ("09:00", False, 0)]
)
def test_none_comes_in_the_first_days_or_if_it_is_turned_off(make_lab, start, wanted, count):
    lab = make_lab(start, weekly_digest=wanted)
    work(lab)
    lab.at(NEXT_MONDAY)
    assert len(lab.unread()) == count
    lab.ignore_unread()


def test_it_counts_the_messages_that_reached_nobody(lab):
    lab.run("visitor", "olvi-1", range(5))
    lab.wait("5m")
    assert "Undelivered messages: 1" in lab.admin.says("/digest").text
    lab.ignore_unread()


def test_only_an_admin_may_ask_for_it(lab):
    assert lab.alice.says("/digest").kind == "refused"
    lab.admin.says("/digest")
    assert "No GPUs were reserved or used" in lab.admin.reads("digest").text
