import json
import queue
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.shell.node import DEADLINE_SECONDS, Node


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        bot, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/report":
            bot.reports.put(body)
            return self._answer(204, b"")
        script = bot.scripts[body["action"]]
        step = script.pop(0) if len(script) > 1 else script[0]
        bot.calls.append(body)
        bot.unheard.put(body)
        if step == bot.HANG:
            bot.released.wait()
        return None if step in (bot.HANG, bot.HANG_UP) else self._answer(*step)

    def _answer(self, status, body):
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class ScriptedBot(ThreadingHTTPServer):
    """For answers and failures that the real bot cannot be made to give at will."""

    HANG, HANG_UP = "hang", "hang up"
    TOKEN = "s3cret-token"
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.unheard, self.reports = [], queue.Queue(), queue.Queue()
        self.released = threading.Event()
        self.scripts = {action: [self.reply("done", f"{action} done")] for action in ("say", "link", "motd", "finish")}
        self.scripts |= {action: [self.ready()] for action in ("env", "run", "poll")}

    def reply(self, kind, text, **data):
        return 200, json.dumps({"kind": kind, "text": text, "data": data}).encode()

    def ready(self, devices=("GPU-a", "GPU-b")):
        return self.reply("ready", "They are yours", devices=devices)

    def waiting(self, starts_in_s=3600):
        return self.reply("waiting", "R1 is booked", starts_in_s=starts_in_s)

    def error(self, status, cause):
        return status, json.dumps({"error": cause}).encode()

    def answers(self, action, *steps):
        """The last step repeats."""
        self.scripts[action] = list(steps)

    def hears(self, action):
        while (call := self.unheard.get(timeout=DEADLINE_SECONDS))["action"] != action:
            pass
        return call

    def heard(self, action, field):
        return [call[field] for call in self.calls if call["action"] == action]

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def bot():
    bot = ScriptedBot()
    threading.Thread(target=bot.serve_forever, args=[0.01], daemon=True).start()
    yield bot
    bot.stop()


@pytest.fixture
def bare_node():
    with Node() as node:
        yield node


@pytest.fixture
def node(bare_node, bot):
    bare_node.start_agent(bot.url, bot.TOKEN, "--interval", "0.05")
    return bare_node
