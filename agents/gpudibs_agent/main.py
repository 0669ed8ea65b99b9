"""The `gpudibs-agent` command."""

from __future__ import annotations

import json
import logging
import os
import signal
import sys
import time
from contextlib import closing
from dataclasses import asdict

from gpudibs_agent import options
from gpudibs_agent.observer import Observer
from gpudibs_agent.reporter import Reporter
from gpudibs_agent.sampler import Sampler
from gpudibs_agent.uplink import Uplink

_PATIENCE_SECONDS = 10
_ONCE_PATIENCE_SECONDS = 30  # there is no second try, and without persistence mode the driver is slow to start


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    chosen = options.parse(sys.argv[1:], os.environ)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    observer = Observer(chosen.containers)
    if chosen.destination is None:
        _print_once(observer, chosen.interval_s)
    else:
        _report_forever(observer, chosen.destination, chosen.interval_s)


def _print_once(observer: Observer, interval_s: float) -> None:
    with Sampler(observer.observe, interval_s, _ONCE_PATIENCE_SECONDS) as sampler:
        print(json.dumps(asdict(sampler.next_report()), indent=2))


def _report_forever(observer: Observer, destination: options.Destination, interval_s: float) -> None:
    uplink = Uplink(destination.url, destination.token)
    reporter = Reporter(uplink.send, interval_s)
    with closing(uplink), Sampler(observer.observe, interval_s, _PATIENCE_SECONDS) as sampler:
        while True:
            report = sampler.next_report()
            reporter.offer(report, time.monotonic())
