"""`gpudibs-agent slurm` as a process of its own, between a real Slurm and a stand-in for the bot."""

import json
import os
import queue
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import TypeAdapter

from gpudibs_agent.slurm.questions import JobRequest, Poll, Question, Questions
from gpudibs_agent.slurm.report import SlurmReport
from tests.support.slurm import DEADLINE_SECONDS, ME

TOKEN = "s3cret-token"
AGENT = sys.executable, "-m", "gpudibs_agent", "slurm"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, bot = self.rfile.read(int(self.headers["Content-Length"])), self.server
        assert self.headers["Authorization"] == f"Bearer {TOKEN}"
        status, answer = 200, b""
        if self.path == "/api/slurm":
            status = 204
            bot.reports.put(TypeAdapter(SlurmReport).validate_json(body, strict=True))
        elif self.path == "/api/slurm/questions":
            for each in TypeAdapter(Poll).validate_json(body, strict=True).answers:
                bot.answers.put(each)
            asked, bot.questions = bot.questions, ()
            answer = TypeAdapter(Questions).dump_json(Questions(asked))
        else:
            answer = json.dumps({"kind": "free", "text": f"hello {json.loads(body)['account']}", "data": {}}).encode()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def bot():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.reports, server.answers, server.questions = queue.Queue(), queue.Queue(), ()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run(*command, **variables):
    env = os.environ | variables
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=DEADLINE_SECONDS, check=False)


def test_it_reports_answers_and_relays(slurm, bot, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    bot.questions = Question("yes", JobRequest(4, 60)), Question("no", JobRequest(5, 60))
    options = f"--url=http://127.0.0.1:{bot.server_port}", f"--token-file={tmp_path / 'token'}", "--interval=1"
    with subprocess.Popen([*AGENT, *options], stderr=subprocess.PIPE, text=True) as agent:
        try:
            first = bot.reports.get(timeout=DEADLINE_SECONDS)
            assert (len(first.nodes), first.running, first.problem, first.interval_s) == (3, (), None, 1)
            yes, no = (bot.answers.get(timeout=DEADLINE_SECONDS) for _ in range(2))
            assert (yes.id, yes.starts_in_s <= 2, no.id, "not available" in no.refusal) == ("yes", True, "no", True)
            job = slurm.start_job("--gpus=2")
            [running] = slurm.wait(lambda: bot.reports.get(timeout=DEADLINE_SECONDS).running)
            assert (running.id, running.user) == (job, ME)
            assert run(sys.executable, "-m", "gpudibs_agent.shell", "free").stdout == f"hello {ME}\n"
        finally:
            agent.terminate()
        logged = agent.communicate(timeout=DEADLINE_SECONDS)[1]
    assert (agent.returncode, "WARNING" in logged, len(logged.splitlines())) == (0, False, 2)


def test_once_prints_a_reading(slurm):
    done = run(*AGENT, "--once")
    assert (done.returncode, done.stderr, len(json.loads(done.stdout)["nodes"])) == (0, "", 3)


def test_once_says_what_is_missing(tmp_path):
    done = run(*AGENT, "--once", PATH=str(tmp_path))
    assert (done.returncode, "cannot run scontrol" in done.stderr) == (1, True)


@pytest.mark.parametrize(("option", "cause"), [("--interval=0.5", "from 1 to 600"), (f"--token={TOKEN}", "never an")])
def test_bad_options(option, cause):
    done = run(*AGENT, "--once", option)
    assert (done.returncode, cause in done.stderr, TOKEN in done.stderr) == (2, True, False)
