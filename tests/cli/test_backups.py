import asyncio
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.admin import gpudibs
from tests.support.tools import GPUDIBS


@pytest.fixture
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("back ups?")


@pytest.fixture
async def backup(server, teams, shelf):
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    assert (await gpudibs(server.settings_file, "backup", shelf / "monday.db")).status == 0
    return shelf / "monday.db"


def damage(file):
    with file.open("r+b") as opened:
        opened.seek(3 * 4096)
        opened.write(b"\xff" * 4096)


async def test_a_backup_from_under_a_serving_bot_restores(server, teams, shelf, tmp_path):
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    booked = server.reservations
    backing_up = asyncio.create_task(gpudibs(server.settings_file, "backup", file := shelf / "monday.db"))
    while not backing_up.done():
        server.cluster.stop(await server.run("bob", "olvi-2", [0]))
        assert (await server.report("olvi-2"))[0] == 204
    assert (backing_up.result().status, list(shelf.iterdir()), file.stat().st_mode & 0o777) == (0, [file], 0o600)

    await server.send(teams.dm(server.bob, "reserve 2 gpus 6h"))
    status, _, err = await gpudibs(server.settings_file, "restore", file)
    assert (status, "stop the server first" in err) == (1, True)
    await server.stop()
    assert (await gpudibs(server.settings_file, "restore", file)).status == 0
    await server.start()
    assert (server.reservations, (await server.report("olvi-1"))[0]) == (booked, 204)

    await server.stop()
    assert (await gpudibs(server.settings_file, "restore", *tmp_path.glob("*.replaced-*"))).status == 0
    await server.start()
    assert [reservation.key for reservation in server.reservations] == ["R1", "R2"]


@pytest.mark.parametrize("left", [("", "-wal"), ("-wal",), ()], ids=["killed", "only the log", "new machine"])
async def test_the_log_of_a_killed_server_is_not_played_into_the_restored_file(server, teams, backup, tmp_path, left):
    await server.send(teams.dm(server.bob, "reserve 2 gpus 6h"))
    as_killed = {end: (tmp_path / f"gpudibs.db{end}").read_bytes() for end in left}
    await server.stop()
    (tmp_path / "gpudibs.db").unlink()
    for end, content in as_killed.items():
        (tmp_path / f"gpudibs.db{end}").write_bytes(content)
    backup.chmod(0o444)
    assert (await gpudibs(server.settings_file, "restore", backup)).status == 0
    assert (tmp_path / "gpudibs.db").stat().st_mode & 0o777 == 0o600
    await server.start()
    assert [reservation.key for reservation in server.reservations] == ["R1"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can restore for someone else")
async def test_what_root_restores_belongs_to_the_servers_account(backup, tmp_path_factory):
    (file := (home := tmp_path_factory.mktemp("home")) / "gpudibs.toml").touch()
    os.chown(home, 4321, 4321)
    assert (await gpudibs(file, "restore", backup)).status == 0
    assert {each.stat().st_uid for each in home.glob("gpudibs.db*")} == {4321}


def as_newer(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (damage, "damaged|malformed"),
        (lambda file: file.write_bytes(file.read_bytes()[:-4096]), "damaged|malformed"),
        (lambda file: file.write_text(""), "not a gpudibs database"),
        (lambda file: file.write_text("notes\n" * 999), "not a database"),
        (lambda file: file.unlink(), "no database"),
        (as_newer, "newer gpudibs"),
    ],
)
async def test_a_bad_backup_leaves_the_database_alone(server, backup, tmp_path, spoil, cause):
    await server.stop()
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    spoil(backup)
    status, _, err = await gpudibs(server.settings_file, "restore", backup)
    assert (status, any(words in err for words in cause.split("|"))) == (1, True), err
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


async def test_only_a_checked_backup_replaces_another_and_only_when_asked(server, teams, backup, tmp_path, shelf):
    earlier = backup.read_bytes()
    await server.send(teams.dm(server.bob, "reserve 2 gpus 6h"))
    assert "add --replace" in (await gpudibs(server.settings_file, "backup", backup)).err
    await server.stop()
    sound = shutil.copy(tmp_path / "gpudibs.db", tmp_path / "sound")
    damage(tmp_path / "gpudibs.db")
    assert (await gpudibs(server.settings_file, "backup", backup, "--replace")).status == 1
    assert (backup.read_bytes(), list(shelf.iterdir())) == (earlier, [backup])
    assert (await gpudibs(server.settings_file, "restore", sound)).status == 0
    assert (await gpudibs(server.settings_file, "backup", backup, "--replace")).status == 0
    assert backup.read_bytes() != earlier


async def test_a_full_disk_leaves_no_part_of_a_backup(server, backup, shelf):
    earlier = backup.read_bytes()
    command = [GPUDIBS, "backup", backup, "--replace", "--settings", server.settings_file]
    limited = ["bash", "-c", 'ulimit -f 64; exec "$@"', "-", *command]
    ran = await asyncio.to_thread(subprocess.run, limited, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.startswith("gpudibs: cannot back up")) == (1, True), ran.stderr
    assert (backup.read_bytes(), list(shelf.iterdir())) == (earlier, [backup])


async def test_a_backup_cannot_land_on_the_live_database(server, teams, tmp_path, shelf):
    (shelf / "link").symlink_to(tmp_path / "gpudibs.db")
    ours = [tmp_path / f"gpudibs.db{end}" for end in ("", "-wal", "-shm", ".lock", ".control")]
    for file in (*ours, shelf / "link", shelf, shelf / "absent/a.db"):
        assert (await gpudibs(server.settings_file, "backup", file, "--replace")).status == 1, file
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    await server.restart()
    assert len(server.reservations) == 1
