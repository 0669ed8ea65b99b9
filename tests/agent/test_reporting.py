"""When reports are sent, and what becomes of the bot's answers."""

import json
import logging
import ssl
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace
from urllib.parse import urlsplit

import pynvml
import pytest

from gpudibs_agent import doubts
from gpudibs_agent.report import DriveReport
from gpudibs_agent.reporter import Reporter
from gpudibs_agent.uplink import NotDelivered, Uplink
from tests.support import tools

TOKEN = "s3cret-token"


@pytest.fixture
def uplink():
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Uplink(urlsplit(url), TOKEN)))


@pytest.fixture
def tick(observe, stopped_bot, uplink, caplog):
    """Samples at the given times, and returns those at which the bot got a request."""
    caplog.set_level(logging.INFO)
    reporter = Reporter(uplink(stopped_bot.url).send, interval_s=1)

    def heard_at(now):
        before = stopped_bot.requests.qsize()
        reporter.offer(observe(now), now)
        return stopped_bot.requests.qsize() > before

    return lambda *times: [now for now in times if heard_at(now)]


def sent_of(*reports):
    sent = []
    reporter = Reporter(sent.append, interval_s=1)
    for now, report in enumerate(reports):
        reporter.offer(report, now)
    return len(sent)


def test_a_steady_node_sends_only_heartbeats_over_one_connection(nvml, bot, tick, pid):
    nvml.run(pid, [0])
    assert tick(*range(50)) == [0, 15, 30, 45]
    requests = [bot.hears() for _ in range(4)]
    assert [request.report["gpus"][0]["processes"][0]["age_s"] for request in requests] == [0, 15, 30, 45]
    assert len({request.client_port for request in requests}) == 1
    assert [request.report["number"] for request in requests] == [1, 2, 3, 4]
    assert len({request.report["series"] for request in requests} - {None}) == 1


def test_a_process_size_is_news_only_when_it_crosses_the_stray_context_line(nvml, bot, tick, pid):
    for now, (mib, news) in enumerate([(400, True), (1535, False), (1536, True), (30000, False), (1535, True)]):
        nvml.run(pid, [0], mib=mib)
        assert bool(tick(now)) == news


def test_unexplained_memory_is_news_only_when_it_crosses_a_gibibyte(nvml, bot, tick, pid):
    nvml.run(pid, [0])
    for now, (mib, news) in enumerate([(0, True), (1024, False), (1025, True), (9000, False), (9, True)]):
        nvml.leak(0, mib)
        assert bool(tick(now)) == news


def test_starting_to_compute_is_news(nvml, bot, tick, pid):
    nvml.run(pid, [0], busy=False)
    tick(0)
    nvml.run(pid, [0])
    assert tick(*range(1, 15)) == [10]


@pytest.mark.parametrize("change", [{"known_by": "sudo"}, {"dead": True}, {"user": "bob"}])
def test_a_change_in_what_is_known_of_an_owner_is_news(nvml, observe, pid, change):
    nvml.run(pid, [0])
    before = observe(0)
    gpu = replace(before.gpus[0], processes=(replace(before.gpus[0].processes[0], **change),))
    assert sent_of(before, replace(before, gpus=(gpu, *before.gpus[1:]))) == 2


def test_unlisted_use_and_doubts_are_news_but_drives_wait_for_the_heartbeat(observe):
    before = observe(0)
    assert sent_of(before, replace(before, gpus=(replace(before.gpus[0], unlisted=True), *before.gpus[1:]))) == 2
    assert sent_of(before, replace(before, doubts=("a doubt",))) == 2
    assert sent_of(before, replace(before, drives=(DriveReport("/data", False, 1, 1, ()),))) == 1


def test_a_doubt_is_sent_and_logged_once(nvml, bot, tick, caplog):
    tick(0)
    nvml.partition(3, slices=2)
    assert tick(*range(1, 15)) == [1]
    assert caplog.messages[1:] == [doubts.MIG]


def test_a_fault_and_its_end_are_sent_and_logged_once_each(nvml, bot, tick, caplog):
    tick(0)
    nvml.fail(pynvml.NVML_ERROR_GPU_IS_LOST, gpu=4)
    assert tick(1, 2, 3) == [1]
    nvml.recover()
    assert tick(4, 5, 6) == [4]
    assert caplog.messages[1:] == ["GPU 4: GPU is lost", "every GPU can be read again"]


def test_a_bot_that_was_down_gets_the_present_and_nothing_older(nvml, stopped_bot, tick, pid, caplog):
    nvml.run(pid, [0])
    tick(*range(20))
    nvml.stop(pid)
    stopped_bot.start()
    assert tick(*range(20, 30)) == [21]
    assert stopped_bot.hears().report["gpus"][0]["processes"] == []
    assert [message.partition(":")[0] for message in caplog.messages] == [
        "cannot reach the bot",
        "the bot is receiving reports",
    ]


@pytest.mark.parametrize("status", [400, 401, 413, 503])
def test_a_refusal_is_retried_and_its_cause_logged_once_per_outage(bot, tick, caplog, status):
    refusal = status, json.dumps({"error": "the cause"}).encode()
    bot.answer = refusal
    assert tick(*range(10)) == [0, 3, 6, 9]
    bot.answer = 204, b""
    assert tick(10, 11, 12, 13) == [12]
    bot.answer = refusal
    tick(27, 30)
    warning = f"the bot answered {status}: the cause (will keep trying)"
    assert caplog.messages == [warning, "the bot is receiving reports", warning]


def test_a_dropped_idle_connection_is_no_outage(bot, tick, caplog):
    bot.hangs_up = True
    assert tick(0, 15, 30) == [0, 15, 30]
    assert caplog.messages == ["the bot is receiving reports"]


def test_an_answer_cannot_put_the_token_or_extra_lines_in_the_log(bot, tick, caplog):
    bot.answer = 401, json.dumps({"error": f"bad header\nBearer {TOKEN}"}).encode()
    tick(0)
    assert caplog.messages == ["the bot answered 401: bad header Bearer [token] (will keep trying)"]


def test_a_redirect_is_not_followed(bot, uplink, observe):
    bot.answer = 307, b""
    with pytest.raises(NotDelivered, match="redirects are not followed"):
        uplink(f"{bot.url}/dibs/").send(observe(0))
    assert [request.path for request in bot.requests.queue] == ["/dibs/api/report"]


@pytest.mark.parametrize("body", [b"<html>" * 2000, b"[]", b"{}"], ids=["long page", "list", "no cause"])
def test_another_sites_answer_is_not_a_delivery(bot, tick, caplog, body):
    bot.answer = 200, body
    tick(0)
    bot.answer = 204, b""
    tick(3)
    assert "not a gpudibs answer" in caplog.messages[0]
    assert caplog.messages[1:] == ["the bot is receiving reports"]


def test_https_needs_a_trusted_certificate(stopped_bot, uplink, observe, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=bot"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([tools.program("openssl"), *request, *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    stopped_bot.socket = context.wrap_socket(stopped_bot.socket, server_side=True)
    stopped_bot.start()
    url = stopped_bot.url.replace("http:", "https:")
    with pytest.raises(NotDelivered, match="certificate verify failed"):
        uplink(url).send(observe(0))
    assert stopped_bot.requests.empty()
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    uplink(url).send(observe(0))
    assert stopped_bot.hears().headers["Authorization"] == f"Bearer {TOKEN}"
