"""Faults, doubts, dead pids and full drives: who hears, and that they hear once."""

from dataclasses import replace

import pytest

from gpudibs_agent.report import DriveReport, HomeReport, ProcessReport

GIB = 1024


def report(lab, node="olvi-1", gpus=(), doubts=(), drives=(), **changes):
    base = lab.sandbox.cluster.report(node, lab.now)
    changed = tuple(replace(gpu, **changes) if gpu.index in gpus else gpu for gpu in base.gpus)
    lab.report(node, replace(base, gpus=changed, doubts=doubts, drives=drives))


def dead(user, computing=False):
    return {"processes": (ProcessReport(4242, user, 2500, 0, True, computing, False, "uid", dead=True),)}


def home(percent, **homes):
    sizes = tuple(HomeReport(user, gib * GIB) for user, gib in homes.items())
    return DriveReport("/home", True, percent * 10 * GIB, (100 - percent) * 10 * GIB, sizes)


def data(percent):
    return replace(home(percent), path="/data", shared=False)


@pytest.mark.parametrize(
    ("amiss", "cause", "at", "idle"),
    [
        (
            {"gpus": [7], "problem": "GPU is lost"},
            "GPU 7: Faulty, so neither free nor a spare: GPU is lost",
            "09:01",
            7,
        ),
        ({"gpus": [7], "used_mib": 4096}, "the driver lists no process", "09:10", 7),
        ({"gpus": [7], **dead(None)}, "pid 4242", "09:10", 7),
        (
            {"gpus": [6, 7], "used_mib": 700, "unlisted": True, "doubts": ("It is in a PID namespace.",)},
            "PID",
            "09:01",
            6,
        ),
    ],
)
def test_the_admins_hear_once_with_the_cause_even_if_it_flaps(lab, amiss, cause, at, idle):
    report(lab, **amiss)
    assert len(lab.free("olvi-1")[0]) == idle
    for _ in range(4):
        lab.wait("20m")
        report(lab)
        lab.wait("20m")
        report(lab, **amiss)
    assert cause in lab.admin.reads("node_trouble", at=at).text


def test_a_passing_trouble_is_no_news_and_one_that_returns_much_later_is(lab):
    for lasts in ("30s", "5m", "5m"):
        report(lab, doubts=("Names are slow.",))
        lab.wait(lasts)
        report(lab)
        lab.wait("31d")
    lab.admin.reads("node_trouble"), lab.admin.reads("node_trouble")


def test_ever_new_doubts_are_gathered_into_one_message_an_hour(lab):
    for number in range(1, 16):
        report(lab, doubts=tuple(f"Doubt {n}." for n in range(number)))
        lab.wait("5m")
    lab.admin.reads("node_trouble", at="09:01")
    assert "Doubt 12." in lab.admin.reads("node_trouble", at="10:01").text


def test_a_dead_pid_stays_its_owners_who_is_told_how_to_clear_it(lab):
    report(lab, gpus=[2, 3], **dead("bob"))
    lab.wait("5h")
    dm = lab.bob.reads("leftover", at="09:10").text
    assert ("GPUs 2, 3 on olvi-1" in dm, "fuser" in dm) == (True, True)
    assert "bob: GPUs 2, 3" in lab.alice.says("/free olvi-1").text


def test_a_dead_pid_whose_children_still_compute_is_left_alone(lab):
    report(lab, gpus=[2], **dead("bob", computing=True))
    lab.wait("5h")
    assert lab.unread() == []


def test_disk_shows_a_shared_drive_once_and_only_ones_own_home(lab):
    report(lab, "olvi-1", drives=(home(50, alice=120, bob=90), data(10)))
    report(lab, "olvi-2", drives=(home(50), data(70)))
    assert lab.alice.says("/disk").text.split("\n")[1:] == [
        "/data on olvi-2: 70% full, with 300 GiB free",
        "/home: 50% full, with 500 GiB free · your home 120 GiB",
        "/data on olvi-1: 10% full, with 900 GiB free",
    ]
    lab.alice.reads("disk")  # since it was asked aloud


def test_admins_hear_once_when_a_drive_passes_ninety_percent(lab):
    for percent, messages in (90, 0), (91, 1), (88, 1), (95, 1), (85, 1), (92, 2):
        for node in ("olvi-1", "olvi-2"):
            report(lab, node, drives=(home(percent),))
        assert len(lab.admin.unread) == messages
    assert "/home is 91% full" in lab.admin.reads("drive_full").text
    lab.ignore_unread()


def test_the_largest_homes_are_asked_weekly_by_day_while_the_drive_is_filling(make_lab):
    lab, homes = make_lab("03:00"), {"alice": 400, "bob": 300, "carol": 5, "dave": 4}
    report(lab, drives=(home(85, **homes), data(10)))
    lab.at("tue 03:00")
    for node in ("olvi-1", "olvi-2"):
        report(lab, node, drives=(home(86, **homes), data(10)))
    lab.wait("8d")
    dm = lab.alice.reads("large_home", at="tue 08:00").text
    assert all(words in dm for words in ("400 GiB", "projects to /data", 'HF_HOME=/data/"$USER"/huggingface'))
    assert "bob" not in dm
    lab.alice.reads("large_home", at="2027-01-19T08:00-06:00")
    assert [heard.kind for heard in lab.bob.unread] == ["large_home"] * 2
    lab.bob.unread.clear()
    for node in ("olvi-1", "olvi-2"):
        report(lab, node, drives=(home(80, **homes),))
    lab.wait("30d")


def test_a_person_is_asked_once_a_week_in_all_and_never_sent_to_a_full_drive(lab):
    full = replace(home(88, alice=400), shared=False)
    for node in ("olvi-1", "olvi-2"):
        report(lab, node, drives=(full, replace(full, path="/data")))
    assert "Could you delete" in lab.alice.reads("large_home").text


def test_a_drive_that_barely_changes_touches_no_table(lab):
    report(lab, drives=(replace(home(50), used_mib=500 * GIB + 10),))
    commits = []
    lab.engine.listeners.append(commits.append)
    report(lab, drives=(replace(home(50), used_mib=500 * GIB + 200),))
    assert commits == []
