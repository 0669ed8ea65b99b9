from datetime import time, timedelta

import pytest

from bot.cli.settings import BadSettings, read_settings
from bot.core.clock import QuietHours
from tests.support.tools import ROOT

ID = "0a1b2c3d-0000-0000-0000-000000000001"
TEAMS = f'[teams]\napp_id = "{ID}"\ntenant_id = "{ID}"\nteam_id = "19:a@thread.tacv2"\n'
LAB = f'timezone = "UTC"\nadmins = ["{ID}"]\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "lab.toml").write_bytes(text.encode(encoding))
        return read_settings(tmp_path / "lab.toml")

    return read


def test_the_example_loads():
    settings = read_settings(ROOT / "deploy/gpudibs.toml")
    assert (str(settings.policy.timezone), settings.server.teams is not None) == ("America/Chicago", True)


def test_settings_are_read_with_the_database_beside_them(read, tmp_path):
    settings = read('notice = "90 min"\nquiet_hours = "23:30-7:00"\n[nodes.olvi-1]\nspare_gpus = 2\n')
    policy = settings.policy
    assert (policy.notice, policy.quiet_hours) == (timedelta(minutes=90), QuietHours(time(23, 30), time(7)))
    assert (policy.spare_on("olvi-1", 8), policy.spare_on("olvi-2", 8), policy.max_gpus) == (2, 1, 4)
    assert (settings.server.database, settings.server.host) == (tmp_path / "gpudibs.db", "127.0.0.1")


def test_untidy_settings_read_as_clean_ones(read):
    clean = (
        f'{LAB}email_domains = ["lab.example"]\nnotice = "2h"\nmax_gpus = 3\n{TEAMS}[nodes.olvi-1]\nspare_gpus = 0\n'
    )
    untidy = clean.replace(ID, f" {ID.upper()}").replace("lab.example", "@Lab.Example").replace('"2h"', '"2 Hours"')
    untidy = untidy.replace("19:a@", "19%3Aa%40").replace("olvi-1", "Olvi-1").replace("\n", "\r\n")
    for number in ('"3"', "3.0"):
        assert read(untidy.replace("= 3", f"= {number}"), "utf-8-sig") == read(clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_gpu = 4", "max_gpu: is not a setting; did you mean max_gpus?"),
        ("max_gpus = 0", "max_gpus: "),
        ("max_gpus = true", "max_gpus: "),
        ("notice = 3", "notice: must be a length"),
        ('stale_after = "5s"', "stale_after: Input should be greater than or equal to 20 seconds"),
        ('timezone = "Chicago"', "timezone: "),
        ('timezone = "America"', "timezone: "),
        ('quiet_hours = "25:00-08:00"', "quiet_hours: "),
        ('limit_per = "team"', "limit_per: "),
        ('admins = ["Ada Lovelace"]', "admins: 'ada lovelace' is not an Entra object id"),
        ('email_domains = "lab.example"', "email_domains: must be a list"),
        ('database = "~nobody-here/a.db"', "home directory"),
        ("port = 99999", "port: "),
        ("[nodes.olvi-1]\nspares = 0", "nodes.olvi-1.spares: is not a setting"),
        (TEAMS, "timezone: is needed"),
        (LAB + "[teams]", "teams.app_id: "),
        (LAB + TEAMS + "max_gpus = 4", "above the first [heading]"),
        (LAB + TEAMS + 'login_url = "http://login.example"', "teams.login_url: must start with https://"),
        (LAB + TEAMS + 'client_secret = "hunter2"', "GPUDIBS_TEAMS_SECRET"),
        ('metrics_token = "hunter2"', "GPUDIBS_METRICS_TOKEN"),
        ("notice = 3h", "line 1"),
    ],
)
def test_a_fault_is_named_by_its_key(read, text, cause):
    with pytest.raises(BadSettings, match=r"lab\.toml") as error:
        read(text)
    assert (cause in str(error.value), "hunter2" in str(error.value)) == (True, False), error.value


def test_a_file_that_is_missing_or_not_utf8_is_named(read, tmp_path):
    with pytest.raises(BadSettings, match="No such file"):
        read_settings(tmp_path / "absent.toml")
    with pytest.raises(BadSettings, match="save it as UTF-8"):
        read(LAB, "utf-16")
