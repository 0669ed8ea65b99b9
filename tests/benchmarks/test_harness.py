"""The benchmarks still run, at tiny sizes. No time is judged here."""

from tests.benchmarks import everything
from tests.benchmarks.__main__ import print_table, verdict
from tests.benchmarks.cases import CASES, Plan, Row
from tests.benchmarks.contenders import GPUDIBS, TENSORHIVE
from tests.benchmarks.seeding import Size

TINY = Size(2, 8, 6, days=2)


def rows(capsys):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in capsys.readouterr().out.splitlines()[2:]]


async def test_every_case_gives_a_figure(capsys):
    sizes = dict.fromkeys(["busy_olvi", "olvi", "old_olvi", "large"], TINY)
    await print_table(Plan(fresh_tokens=True, rounds=2, tours=1, breaches=2, starts=1, load_s=0.3, **sizes), CASES)
    table = rows(capsys)
    assert len(table) > len(CASES)
    assert all(float(ours.replace(",", "")) >= 0 for _, ours, *_ in table)


async def test_every_command_is_timed(capsys):
    await everything.print_table([1], seed=1, days=2, rounds=1)
    assert {"`/decline`", "Page: now", "`dibs free`", "`gpudibs doctor`"} <= {label for label, _ in rows(capsys)}


def test_a_miss_is_called_a_miss():
    assert verdict(Row("", {GPUDIBS: 5, TENSORHIVE: 40}, times_faster=10)) == ("10x faster", "**missed**: 8.0x")
    assert verdict(Row("", {GPUDIBS: 5}, times_faster=10))[1] == "needs TensorHive"
    assert [verdict(Row("", {GPUDIBS: mib}, at_most=100))[1] for mib in (100, 101)] == ["met", "**missed**"]
