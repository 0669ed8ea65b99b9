from pathlib import Path

import pytest

from gpudibs_agent.drives import Disk
from gpudibs_agent.options import parse

URL = "https://bot.invalid"
TOKEN = "s3cret-token"
ENVIRONMENT = {"GPUDIBS_URL": URL, "GPUDIBS_TOKEN": TOKEN}


@pytest.fixture
def refusal(capsys):
    def refused(*arguments, environment=ENVIRONMENT):
        with pytest.raises(SystemExit, match="2"):
            parse(arguments, environment)
        said = capsys.readouterr().err
        assert TOKEN not in said
        return said

    return refused


def test_the_environment_is_enough():
    options = parse([], ENVIRONMENT)
    assert (options.destination.url.geturl(), options.destination.token, options.interval_s) == (URL, TOKEN, 1)
    assert TOKEN not in repr(options)


@pytest.mark.parametrize("url", ["http://localhost:8000", "http://127.0.0.1", "http://[::1]:80/", f"{URL}:8443/dibs"])
def test_https_and_loopback_are_accepted(url):
    assert parse(["--url", url], ENVIRONMENT).destination.url.geturl() == url


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://bot.invalid", "use https"),
        ("http://localhost.bot.invalid", "use https"),
        ("http://192.0.2.1", "use https"),
        ("bot.invalid:8000", "must look like"),
        ("ftp://bot.invalid", "must look like"),
        ("https://", "must look like"),
        ("https://bot.invalid:port", "malformed"),
        ("https://bot..invalid", "malformed"),
        ("https://[::1", "malformed"),
        ("https://bot.invalid/a b", "without spaces"),
        (f"https://node:{TOKEN}@bot.invalid", "password"),
        (f"https://bot.invalid/?token={TOKEN}", "query"),
        (" ", "no URL"),
    ],
)
def test_a_bad_url_is_refused(refusal, url, cause):
    assert cause in refusal("--url", url)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_token_file_outranks_the_environment(tmp_path, encoding):
    file = tmp_path / "token"
    file.write_bytes(" from-file\t\r\n\r\n".encode(encoding))
    assert parse(["--token-file", str(file)], ENVIRONMENT).destination.token == "from-file"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\n", "is empty"), (f"Token:\n{TOKEN}".encode(), "one word"), (b"\x80", "UTF-8"), (b"x" * 9999, "one word")],
    ids=["blank", "two lines", "binary", "huge"],
)
def test_a_bad_token_file_is_refused(refusal, tmp_path, content, cause):
    file = tmp_path / "token"
    file.write_bytes(content)
    assert cause in refusal("--token-file", str(file))


def test_a_missing_token_is_explained(refusal, tmp_path):
    assert "no token" in refusal(environment={"GPUDIBS_URL": URL})
    assert "absent: No such file" in refusal("--token-file", str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--token", TOKEN], "never an argument"),
        ([f"--token={TOKEN}"], "never an argument"),
        ([f"--key={TOKEN}"], "unknown option --key"),
        ([TOKEN], "unexpected argument"),
    ],
)
def test_a_token_on_the_command_line_is_refused_and_not_repeated(refusal, arguments, cause):
    assert cause in refusal(*arguments)


@pytest.mark.parametrize("interval", ["0", "-1", "nan", "inf", "16", "soon"])
def test_a_bad_interval_is_refused(refusal, interval):
    assert "from 0.01 to 15" in refusal("--interval", interval)


def test_the_socket_comes_from_its_option_then_its_variable_then_the_default():
    variable = ENVIRONMENT | {"GPUDIBS_SOCKET": "/variable"}
    chosen = [parse(["--socket", "/option"], variable), parse([], variable), parse([], ENVIRONMENT)]
    assert [str(options.socket) for options in chosen] == ["/option", "/variable", "/run/gpudibs/agent.sock"]


def test_drives_are_repeatable():
    options = parse(["--disk", "/data/", "--shared-disk", "/home", "--disk", "/scratch"], ENVIRONMENT)
    assert options.disks == (Disk(Path("/data"), False), Disk(Path("/scratch"), False), Disk(Path("/home"), True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--disk", "data"], "absolute path"),
        (["--shared-disk", "/a\nb"], "printable"),
        (["--disk", "/" + "x" * 256], "at most 256"),
        (["--disk", "/home", "--shared-disk", "/home/"], "/home is given twice"),
        ([f"--disk=/{number}" for number in range(17)], "at most 16 drives"),
    ],
)
def test_bad_drives_are_refused(refusal, arguments, cause):
    assert cause in refusal(*arguments)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "must hold a certificate"),
        (TOKEN.encode(), "must hold a certificate"),
        (b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----", "must hold a certificate"),
        (b"x" * 2**21, "is larger than"),
    ],
    ids=["empty", "the token", "cut short", "huge"],
)
def test_a_bad_ca_file_is_refused(refusal, tmp_path, content, cause):
    file = tmp_path / "ca.pem"
    assert "ca.pem: No such file" in refusal(environment=ENVIRONMENT | {"GPUDIBS_CA_FILE": str(file)})
    file.write_bytes(content)
    assert cause in refusal("--ca-file", str(file))
