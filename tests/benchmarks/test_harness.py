"""The benchmarks still run, at tiny sizes. No time is judged here."""

import asyncio
from contextlib import chdir

from typer.testing import CliRunner

from bot.cli.main import app
from tests.benchmarks import everything
from tests.benchmarks.__main__ import print_table, verdict
from tests.benchmarks.cases import CASES, Plan, Row
from tests.benchmarks.contenders import GPUDIBS, TENSORHIVE
from tests.benchmarks.seeding import Size

TINY = Size(2, 8, 6, days=2)


def rows(capsys):
    lines = (line for line in capsys.readouterr().out.splitlines() if not line.startswith(("| Seed", "|---")))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


async def test_every_case_gives_a_figure(capsys):
    sizes = dict.fromkeys(["busy_olvi", "olvi", "old_olvi", "large"], TINY)
    plan = Plan(fresh_tokens=True, rounds=2, tours=1, breaches=2, starts=1, load_s=0.3, **sizes)
    async with asyncio.TaskGroup() as side_by_side:  # as most of the time goes on starting servers
        for name in CASES:
            side_by_side.create_task(print_table(plan, [name]))
    table = rows(capsys)
    assert len(table) > len(CASES)
    assert all(float(ours.replace(",", "")) >= 0 for _, ours, *_ in table)


async def test_every_command_is_timed(capsys, monkeypatch):
    async def gpudibs(rig, words, as_a_process=everything.gpudibs):
        """Starting one takes seconds, so only one command gets its own."""
        if words == "doctor":
            await as_a_process(rig, words)
        else:
            with chdir(rig.folder):
                result = await asyncio.to_thread(CliRunner().invoke, app, words)
            assert result.exit_code == 0, result.output

    monkeypatch.setattr(everything, "gpudibs", gpudibs)
    await everything.print_table([1], seed=1, days=2, rounds=1)
    assert {"`/decline`", "Page: now", "`dibs free`", "`gpudibs doctor`"} <= {label for label, _ in rows(capsys)}


def test_a_miss_is_called_a_miss():
    assert verdict(Row("", {GPUDIBS: 5, TENSORHIVE: 40}, times_faster=10)) == ("10x faster", "**missed**: 8.0x")
    assert verdict(Row("", {GPUDIBS: 5}, times_faster=10))[1] == "needs TensorHive"
    assert [verdict(Row("", {GPUDIBS: mib}, at_most=100))[1] for mib in (100, 101)] == ["met", "**missed**"]
