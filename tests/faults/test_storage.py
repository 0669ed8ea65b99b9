"""A real server whose disk fills, or whose files go. tests/cli/test_standby.py stops PostgreSQL under one."""

import os
import resource
import shutil
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from storage.locks import is_in_use
from tests.faults.process import Bot

# A folder on a small file system of its own, which may be filled. Without one, a limit on files' size stands in.
SMALL_DISK = os.environ.get("FAULTS_SMALL_DISK")
_jobs = count()


async def book(bot):
    """Its note if it was confirmed."""
    number = next(_jobs)
    answer = await bot.answer_to(bot.alice, f"reserve 1 gpu 1h olvi-1 in {number + 5} hours for job{number}x")
    assert answer.startswith("I couldn't save") or answer.startswith("Booked"), answer
    return f"job{number}x" if answer.startswith("Booked") else None


def notes(bot):
    return [reservation.request.note for reservation in bot.stored().reservations]


@contextmanager
def full_disk(bot):
    if SMALL_DISK:
        ballast = Path(SMALL_DISK, "ballast")
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            for _ in range(16384):  # 64 MiB at most, in case the folder is not what it should be
                file.write(bytes(4096))
        yield
        ballast.unlink()
    else:
        pid, size = bot.process.pid, Path(f"{bot.database}-wal").stat().st_size
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size + 10_000, limits[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


async def test_on_a_full_disk_all_are_told_the_truth_and_it_recovers_by_itself(tmp_path, teams):
    async with Bot(tmp_path, teams, SMALL_DISK and Path(SMALL_DISK)) as bot:
        await bot.begin()
        confirmed = [await book(bot)]
        with full_disk(bot):
            confirmed += [await book(bot) for _ in range(5)]
            assert confirmed[-1] is None
            assert await bot.health() == 503
        confirmed.append(await book(bot))
        assert (confirmed[-1] is not None, await bot.health()) == (True, 200)
        await bot.kill()
        assert notes(bot) == list(filter(None, confirmed))


async def test_files_that_are_deleted_under_it_are_written_again(bot):
    await bot.begin()
    file, confirmed = bot.database, [await book(bot)]
    for mishap in (
        file.unlink,
        Path(f"{file}-wal").unlink,
        lambda: shutil.rmtree(file.parent),
        lambda: [path.chmod(0o400) for path in file.parent.iterdir()],  # which does not bind files that are open
    ):
        await bot.drain()
        mishap()
        confirmed.append(await book(bot))
        await bot.drain()
        assert (notes(bot), is_in_use(file)) == (confirmed, True)
    await bot.kill()
    assert notes(bot) == confirmed


async def test_another_file_in_its_place_is_left_alone(server, teams):
    file = server.settings_file.with_name("gpudibs.db")
    aside = file.rename(file.with_name("aside.db"))
    file.write_text("a backup that is being restored")
    (answer,) = await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    assert ("couldn't save" in answer.text, file.read_text()) == (True, "a backup that is being restored")
    aside.replace(file)
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    assert len(server.reservations) == 1


async def test_a_delivery_that_cannot_be_recorded_does_not_hold_up_the_next_answer(server, teams):
    teams.hang(server.alice.dm_id)
    await teams.deliver(teams.dm(server.alice, "reserve 4 gpus 6h"))
    await teams.until(lambda: teams.hanging and teams.posted)
    await server.engine.catch_up()
    server.fill_the_disk()
    teams.heal()
    await teams.deliver(teams.dm(server.alice, "cancel"))
    await teams.until(lambda: "couldn't save" in teams.posted[-1].text)
    server.fill_the_disk(False)
    server.timer.advance(60)
    await server.settle()
    assert len({message.trace for message in teams.posted}) == len(teams.posted)
