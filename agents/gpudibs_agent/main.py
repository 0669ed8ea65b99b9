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

from gpudibs_agent import doctor, homes, options
from gpudibs_agent.drives import Drives
from gpudibs_agent.observer import Observer
from gpudibs_agent.relay import start_relay
from gpudibs_agent.report import Report
from gpudibs_agent.reporter import Reporter
from gpudibs_agent.sampler import Sampler
from gpudibs_agent.slurm import service
from gpudibs_agent.uplink import Uplink

_PATIENCE_SECONDS = 10
_ONCE_PATIENCE_SECONDS = 30  # there is no second try, and without persistence mode the driver is slow to start
_DRIVE_PATIENCE_SECONDS = 60
_ONCE_DRIVE_PATIENCE_SECONDS = 5
_DRIVE_HEAD_START_SECONDS = 1  # so that a restart does not drop healthy drives from the first report


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if sys.argv[1:2] == [options.SCAN_COMMAND]:
        _scan(options.parse_scan(sys.argv[2:]))
        return
    if sys.argv[1:2] == [options.DOCTOR_COMMAND]:
        chosen = options.parse(sys.argv[2:], os.environ, for_doctor=True)
        sys.exit(doctor.show(doctor.examine(chosen, _one_report(chosen))))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    if sys.argv[1:2] == [options.SLURM_COMMAND]:
        service.run(options.parse_slurm(sys.argv[2:], os.environ))
        return
    chosen = options.parse(sys.argv[1:], os.environ)
    if chosen.destination is None:
        print(json.dumps(asdict(_one_report(chosen)), indent=2))
    else:
        _report_forever(chosen, chosen.destination)


def _scan(chosen: options.ScanOptions) -> None:
    try:
        homes.scan(chosen.folders, chosen.homes_file)
    except OSError as failure:
        sys.exit(f"gpudibs-agent: cannot scan the homes: {failure}")


def _one_report(chosen: options.Options) -> Report:
    observer = Observer(chosen.containers)
    drives = Drives(chosen.disks, chosen.homes_file, _ONCE_DRIVE_PATIENCE_SECONDS)
    with Sampler(observer.observe, chosen.interval_s, _ONCE_PATIENCE_SECONDS) as sampler:
        report = sampler.next_report()
    drives.wait_for_first_readings(_ONCE_DRIVE_PATIENCE_SECONDS)
    return drives.added_to(report, time.monotonic())


def _report_forever(chosen: options.Options, destination: options.Destination) -> None:
    observer = Observer(chosen.containers)
    uplink = Uplink(destination.url, destination.token, destination.authority)
    reporter = Reporter(uplink.send, chosen.interval_s)
    start_relay(chosen.socket, uplink.ask)
    drives = Drives(chosen.disks, chosen.homes_file, _DRIVE_PATIENCE_SECONDS)
    with closing(uplink), Sampler(observer.observe, chosen.interval_s, _PATIENCE_SECONDS) as sampler:
        drives.wait_for_first_readings(_DRIVE_HEAD_START_SECONDS)
        while True:
            report, now = sampler.next_report(), time.monotonic()
            reporter.offer(drives.added_to(report, now), now)
