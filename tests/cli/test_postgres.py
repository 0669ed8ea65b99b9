"""The admin's commands on PostgreSQL."""

import asyncio
import os
import subprocess
import sys

import pytest

from bot.cli.settings import read_settings
from tests.support.admin import gpudibs
from tests.support.postgres import PASSWORD
from tests.support.server import Server, write_settings


def settings_for(folder, database):
    (file := folder / "other.toml").write_text(f'database = "{database}"\nport = 0')
    return file


@pytest.fixture
async def server(tmp_path, teams, postgres):
    url = str(postgres.new_database("guarded")).replace("@", f":{PASSWORD}@")
    server = Server(tmp_path, teams, database=url)
    await server.start()
    yield server
    await server.stop()


async def test_commands_work_with_the_server_running_and_stopped(server, teams, tmp_path):
    await server.send(teams.dm(server.alice, "reserve 1 gpu 1h for ICML"))
    for number, state in ((3, "ok    server        running"), (4, "FAIL  server        not running")):
        commands = [f"node add olvi-{number}", f"node rotate olvi-{number}", "node list", "audit", "doctor"]
        *_, token, nodes, audit, doctor = ran = [await gpudibs(server.settings_file, *c.split()) for c in commands]
        assert ([each.status for each in ran[:4]], "s3cret" in repr(ran)) == ([0] * 4, False)
        assert f"olvi-{number}" in nodes.out and "ICML" in audit.out
        assert state in doctor.out and "ok    database      postgresql://guarded@" in doctor.out
        await server.stop()
    await server.start()
    assert (await server.report("olvi-1", token=token.out))[0] == 204
    assert [file.name for file in tmp_path.iterdir()] == ["gpudibs.toml"]


async def test_a_server_on_another_machine_is_named(server, monkeypatch):
    here = os.uname().nodename
    monkeypatch.setattr("socket.gethostname", lambda: "standby")
    status, _, err = await gpudibs(server.settings_file, "node", "list")
    assert (status, f"runs on {here}; run this there" in err) == (1, True)


async def test_backup_and_restore_say_what_to_do_instead(tmp_path, postgres):
    file = settings_for(tmp_path, postgres.new_database())
    for command, instead in (("backup", "pg_dump"), ("restore", "pg_restore"), ("node list", "no database of")):
        status, _, err = await gpudibs(file, *(command.split() if " " in command else (command, tmp_path / "x")))
        assert (status, instead in err) == (1, True)


@pytest.mark.parametrize("login", ["guarded:s3cret@{}", "guarded@{}?password=s3cret&s3cret=1", "guarded:s3cret{}"])
async def test_a_failure_to_connect_shows_no_password(tmp_path, postgres, login):
    place = str(postgres.new_database("guarded")).partition("@")[2]
    file = settings_for(tmp_path, f"postgresql://{login.format(place)}")
    for command in ("doctor", "audit", "node add n1"):
        ran = await gpudibs(file, *command.split())
        assert (ran.status, "s3cret" in repr(ran), "postgresql://" in repr(ran)) == (1, False, True)


async def test_a_lab_moves_from_sqlite(tmp_path, teams, postgres, monkeypatch):
    server, url = Server(tmp_path, teams), postgres.new_database("guarded")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    await server.start()
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    before, copy = server.reservations, ("copy-database", tmp_path / "gpudibs.db")
    assert "in the settings" in (await gpudibs(server.settings_file, *copy)).err
    write_settings(tmp_path, teams, server.ada, f'database = "{url}"')
    assert "stop the server first" in (await gpudibs(server.settings_file, *copy)).err
    await server.stop()
    assert "Copied and checked" in (await gpudibs(server.settings_file, *copy)).out
    await server.start()
    assert server.reservations == before
    assert "R2" in (await server.send(teams.dm(server.bob, "reserve 1 gpu 1h")))[0].text
    await server.stop()


async def test_init_takes_a_url_but_no_password(tmp_path, teams):
    file, url, ids = tmp_path / "gpudibs.toml", "postgresql://lab@db.example/lab?sslmode=require", teams.settings
    words = ["init", "--url", "https://lab.example", "--app-id", ids.app_id, "--team", ids.team_id, "--timezone", "UTC"]
    words += ["--tenant-id", ids.tenant_id, "--admin", teams.add_member("Ada").entra_id, "-o", tmp_path / "app.zip"]
    ran = await gpudibs(file, *words, "--database", url.replace("@", ":s3cret@"))
    assert ("PGPASSWORD" in ran.err, "s3cret" in repr(ran), file.exists()) == (True, False, False)
    assert (await gpudibs(file, *words, "--database", url)).status == 0
    assert f'database = "{url}"' in file.read_text()


@pytest.mark.parametrize(
    ("database", "command", "said"),
    [
        ("postgresql://u:s3cret@127.0.0.1:1/lab", "serve", "pip install '.[postgres]'"),
        ("lab.db", "node add n1", "Stored"),
    ],
)
def test_only_postgresql_needs_the_extra(tmp_path, database, command, said):
    script = "import sys; sys.modules['psycopg'] = None; import bot.cli.serve, bot.cli.main; bot.cli.main.app()"
    words = [*command.split(), "--settings", settings_for(tmp_path, database)]
    err = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True).stderr
    assert (said in err, "Traceback" in err) == (True, False), err


async def test_a_dump_restores_as_the_docs_say(server, teams, postgres, tmp_path):
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    old, new = read_settings(server.settings_file).server.database, postgres.new_database()
    before, dump, env = server.reservations, tmp_path / "lab.dump", os.environ | {"PGPASSWORD": PASSWORD}
    for tool, *words in (
        ("pg_dump", "--format=custom", f"--file={dump}", str(old)),
        ("pg_restore", "--no-owner", "--single-transaction", f"--dbname={new}", dump),
    ):
        assert await (await asyncio.create_subprocess_exec(postgres.programs / tool, *words, env=env)).wait() == 0
    await server.stop()
    write_settings(tmp_path, teams, server.ada, f'database = "{new}"')
    await server.start()
    assert server.reservations == before
    assert "R2" in (await server.send(teams.dm(server.bob, "reserve 1 gpu 1h")))[0].text
