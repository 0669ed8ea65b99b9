"""Compute nodes that have an agent too, and what history keeps."""

from dataclasses import replace

import pytest

from bot.cli.simulation import Hardware
from bot.core.policy import SlurmPolicy
from tests.support.clusters import Login, like_the_real_one
from tests.support.lab import moment


@pytest.fixture
def login(make_lab):
    lab = make_lab(hardware={"gpu01": Hardware(4)}, slurm={"login1": {"nodes": ["gpu*"]}})
    return Login(lab, like_the_real_one())


def test_idle_gpus_get_one_message_and_a_full_node_none(login):
    lab = login.lab
    login.slurm.start("alice", gpu01=2)
    login.slurm.start("bob", gpu01=2, gpu02=4)
    lab.bob.runs("gpu01", [0, 1])  # Slurm calls these alice's
    lab.alice.runs("gpu01", [2], busy=False)
    login.keep_reporting(59)
    assert lab.unread() == []
    login.keep_reporting(3)
    assert "gpu01: 2 of your 2 GPUs idle since Mon 09:00" in lab.alice.reads("allocated_idle").text
    lab.restart()
    login.keep_reporting(65)
    assert lab.free("gpu01") == (None, 0)


@pytest.mark.parametrize("doubt", ["unknown owner", "another name", "silent agent", "paused", "taking turns"])
def test_doubt_is_silent(login, doubt):
    lab = login.lab
    login.slurm.start("alice", gpu01=2)
    match doubt:
        case "unknown owner" | "another name":
            lab.run(None if doubt == "unknown owner" else "root", "gpu01", [2, 3])
        case "silent agent":
            lab.reporting("gpu01", False)
        case "paused":
            lab.admin.says("/pause")
    for turn in range(4):
        job = lab.alice.runs("gpu01", [turn % 2]) if doubt == "taking turns" else None
        login.keep_reporting(20)
        if job:
            lab.stop(job)
    assert lab.unread() == []


def test_an_agent_takes_faulty_and_secretly_used_gpus_off_the_count(login):
    lab = login.lab
    lab.bob.runs("gpu01", [0])
    report = lab.sandbox.cluster.report("gpu01", lab.now)
    lab.report("gpu01", replace(report, gpus=(*report.gpus[:3], replace(report.gpus[3], problem="fell off the bus"))))
    free = lab.alice.says("/free gpu01").text
    assert ("2 GPUs available" in free, "fell off the bus" in free, "A100 40 GB" in free) == (True, True, True)


def test_a_node_that_is_still_booked_stays_the_labs(make_lab):
    lab = make_lab()
    lab.alice.says("/reserve 1 gpu 1h olvi-1 tomorrow 9am")
    lab.bob.runs("olvi-2", [0])
    lab.bob.says("/reserve 1 gpu 30m olvi-2 now")
    lab.wait("1h")
    lab.sandbox._policy = replace(lab.sandbox._policy, slurm={"login1": SlurmPolicy(nodes=frozenset(["olvi-*"]))})
    lab.restart()
    assert [node.name for node in lab.engine.state.nodes] == ["olvi-1"]
    assert [stint.holder for stint in lab.do(lab.engine.history.stints(moment("09:00"), lab.now))] == ["bob"]
    assert "R2 is already over" in lab.bob.says("/cancel R2").text
    assert "olvi-2" not in lab.bob.says("/mine").text + lab.bob.says("/schedule").text
    lab.ignore_unread()


def test_history_counts_allocations_but_not_time_unknown(login):
    lab = login.lab
    job = login.slurm.start("alice", gpu02=2)
    login.slurm.start("bob", gpu02=1)
    login.report()
    login.keep_reporting(30)
    login.slurm.end(job)
    login.report()
    login.keep_reporting(30)
    lab.restart(down_for="1h")
    login.report()
    login.keep_reporting(15)
    day = moment("09:00").date()
    assert {use.holder: use.used for use in lab.do(lab.engine.history.days(day, day))} == {"alice": 1, "bob": 1.25}
    assert sum(hour.known for hour in lab.do(lab.engine.history.hours(moment("09:00"), lab.now))) == 8 * 1.25


def test_a_report_that_changes_nothing_touches_no_table(login):
    login.slurm.start("alice", gpu02=2)
    login.slurm.queue("bob", 4, "gpu")
    login.report()
    connection = login.lab.engine.store._database._connection.connection.driver_connection
    before = connection.total_changes
    login.keep_reporting(5)
    assert connection.total_changes == before


class TestOnPostgres:
    @pytest.fixture
    def new_database(self, postgres):
        return postgres.new_database

    test_history = staticmethod(test_history_counts_allocations_but_not_time_unknown)
    test_idle_gpus = staticmethod(test_idle_gpus_get_one_message_and_a_full_node_none)
