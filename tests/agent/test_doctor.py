import asyncio
import datetime
import os
import ssl
from pathlib import Path

import pynvml
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from gpudibs_agent import doctor, procfs
from gpudibs_agent.options import parse

TOKEN = "s3cret-token"
ACCEPTED = 400, b'{"error": "the report is malformed"}'


@pytest.fixture
def faults(observe):
    """The failures by subject, each with its fix. No agent is running, so that of the socket is left out."""

    def examine(url, *arguments, token=TOKEN, proc=Path("/proc")):
        chosen = parse(["--url", url, *map(str, arguments)], os.environ | {"GPUDIBS_TOKEN": token}, for_doctor=True)
        failed = [found for found in doctor.examine(chosen, observe(0), proc) if found.verdict == doctor.FAIL]
        assert all(found.fix and TOKEN not in found.text for found in failed)
        return {found.subject: f"{found.text} {found.fix}" for found in failed if found.subject != "socket"}

    return examine


@pytest.fixture
def secure(stopped_bot, tmp_path):
    """Starts the bot behind a certificate from a private authority, and returns its URL and the authority's own."""

    def start(name="localhost", days_left=1):
        authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        now = datetime.datetime.now(datetime.UTC)

        def issue(subject, key, days, *extensions):
            names = [x509.Name.from_rfc4514_string(f"CN={each}") for each in ("authority", subject)]
            dates = [now + datetime.timedelta(each) for each in (-9, days)]
            draft = x509.CertificateBuilder(*names, key.public_key(), x509.random_serial_number(), *dates)
            for extension in extensions:
                draft = draft.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
            return draft.sign(authority_key, hashes.SHA256())

        signs = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        key_id = x509.SubjectKeyIdentifier.from_public_key(authority_key.public_key())
        issuer = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(key_id)
        own = issue(name, key, days_left, issuer, x509.SubjectAlternativeName([x509.DNSName(name)]))
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "bot.pem").write_bytes(private + own.public_bytes(Encoding.PEM))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "bot.pem")
        stopped_bot.socket = context.wrap_socket(stopped_bot.socket, server_side=True)
        stopped_bot.start()
        authority = issue("authority", authority_key, 9, x509.BasicConstraints(True, None), signs, key_id)
        (tmp_path / "ca").write_bytes(authority.public_bytes(Encoding.PEM))
        return f"https://localhost:{stopped_bot.server_port}", tmp_path / "ca"

    return start


async def test_the_real_bot_tells_a_good_token_from_a_bad_one_and_keeps_its_view(server, faults):
    await server.run("alice", "olvi-1", [0])
    await server.wait(seconds=30)
    before, commits = server.engine.state.nodes.get("olvi-1"), []
    server.engine.listeners.append(commits.append)
    assert await asyncio.to_thread(faults, server.url, token=server.tokens["olvi-1"]) == {}
    assert "--replace-token" in (await asyncio.to_thread(faults, server.url))["token"]
    assert "without /api/messages" in (await asyncio.to_thread(faults, server.teams.bot_url))["bot"]
    assert (server.engine.state.nodes.get("olvi-1"), commits) == (before, [])


def test_a_bot_that_is_away_or_is_something_else_is_explained(stopped_bot, faults):
    assert "no firewall" in faults(stopped_bot.url)["bot"]
    stopped_bot.start()
    assert "not the bot's own port" in faults(stopped_bot.url.replace("http", "https"))["bot"]
    for status, fix in [(502, "Start the bot"), (400, "own address"), (200, "own address")]:
        stopped_bot.answer = status, b"<html>"
        assert fix in faults(stopped_bot.url)["bot"]


@pytest.mark.parametrize(
    "saved",
    [str.encode, ssl.PEM_cert_to_DER_cert, lambda pem: f"\ufeff# Universität\n{pem}".replace("\n", "\r\n").encode()],
    ids=["PEM", "DER", "from Windows"],
)
def test_a_private_authority_is_trusted_once_named(secure, stopped_bot, faults, saved):
    url, authority = secure()
    authority.write_bytes(saved(authority.read_text()))
    stopped_bot.answer = ACCEPTED
    assert ("--ca-file" in faults(url)["bot"], stopped_bot.requests.empty()) == (True, True)
    assert faults(url, "--ca-file", authority) == {}


def test_the_agent_reports_through_a_private_authority(secure, stopped_bot, start_agent):
    url, authority = secure()
    start_agent("--url", url, GPUDIBS_TOKEN=TOKEN, GPUDIBS_CA_FILE=str(authority))
    assert len(stopped_bot.hears().report["gpus"]) == 8


@pytest.mark.parametrize(("flaw", "fix"), [({"name": "bot.invalid"}, "issued for"), ({"days_left": -1}, "renew")])
def test_a_flawed_certificate_is_refused_whoever_signed_it(secure, stopped_bot, faults, flaw, fix):
    url, authority = secure(**flaw)
    assert (fix in faults(url, "--ca-file", authority)["bot"], stopped_bot.requests.empty()) == (True, True)


def test_one_fault_hides_no_other(nvml, faults, monkeypatch, tmp_path):
    nvml.fail(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
    monkeypatch.setattr(procfs, "HOST_PID_NAMESPACE", "pid:[1]")
    found = faults("https://bot.invalid", "--token-file", tmp_path / "absent")
    assert "Driver Not Loaded" in found["driver"]
    assert ("Run it on the host" in found["/proc"], "No such file" in found["options"]) == (True, True)


def test_unreadable_gpus_and_hidden_processes_fail(nvml, faults, bot, tmp_path):
    bot.answer = ACCEPTED
    nvml.fail(pynvml.NVML_ERROR_GPU_IS_LOST, gpu=4)
    nvml.fail(pynvml.NVML_ERROR_NO_PERMISSION, gpu=5)
    (tmp_path / "self").symlink_to("/proc/self")  # all that hidepid leaves
    found = faults(bot.url, proc=tmp_path)
    assert (list(found), "hidepid" in found["/proc"]) == (["GPU 4", "GPU 5", "/proc"], True)


def test_the_command_checks_the_socket_and_leaves_the_agent_alone(bot, start_agent):
    def run_doctor():
        command = start_agent("doctor", "--url", bot.url, GPUDIBS_TOKEN=TOKEN)
        return command.communicate(timeout=20)[0], command.returncode

    bot.answer = ACCEPTED
    shown, status = run_doctor()
    assert (status, "FAIL  socket: no agent answers" in shown, bot.hears().report) == (1, True, None)
    agent = start_agent("--url", bot.url, GPUDIBS_TOKEN=TOKEN)
    bot.hears()
    assert "chmod o+x" in run_doctor()[0]
    Path(os.environ["GPUDIBS_SOCKET"]).parent.chmod(0o755)
    assert ("ok    socket" in run_doctor()[0], agent.poll()) == (True, None)
    assert {request.path for request in bot.requests.queue} == {"/api/report"}
