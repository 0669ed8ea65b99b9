"""What a reading of Slurm costs. Run: python -m tests.benchmarks.slurm"""

import json
import os
import resource
import time
from statistics import median

from gpudibs_agent.slurm.commands import Commands
from gpudibs_agent.slurm.estimates import Estimator
from gpudibs_agent.slurm.reader import Reader
from tests.slurm.written import large_cluster
from tests.support.slurm import running_slurm

RUNS = 7
QUESTION = b'{"questions": [{"id": "q", "request": {"gpus_per_node": 1, "minutes": 60}}]}'


def cpu_seconds():
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + commands.ru_utime + commands.ru_stime


def measure(name, action):
    runs = []
    for _ in range(RUNS):
        began, used = time.perf_counter(), cpu_seconds()
        result = action()
        runs.append((time.perf_counter() - began, cpu_seconds() - used))
    elapsed, cpu = (median(each) * 1000 for each in zip(*runs, strict=True))
    print(f"{name}: {elapsed:.0f} ms, {cpu:.0f} ms of CPU")
    return result


def measure_readings(name, commands):
    measure(f"{name}, first reading", lambda: Reader(commands, 30).read())
    report = measure(f"{name}, later readings", Reader(commands, 30).read)
    size = len(json.dumps(report, default=vars, separators=(",", ":")))
    listed = f"{len(report.running)} of {report.running_total} running, {len(report.pending)} of {report.pending_total}"
    print(f"  {size / 1024:.0f} KiB, with {listed} pending")


def main():
    with running_slurm() as slurm:
        os.environ.update(slurm.env)
        slurm.submit("--array=1-12", "--gpus=1")
        slurm.wait(lambda: not slurm.run("squeue", "-h", "-t", "pending"))
        measure_readings("real, 12 jobs", Commands())
        measure("an estimate", lambda: Estimator(Commands(), time.monotonic).answers_to(QUESTION))
        for _ in range(1000):
            slurm.submit("--hold", "--gpus=1")
        measure_readings("real, 1,012 jobs", Commands())
    for nodes, running, pending in (1000, 4000, 6000), (1000, 8000, 2000), (4000, 8000, 2000):
        measure_readings(f"parsing {nodes} nodes, {running + pending} jobs", large_cluster(nodes, running, pending))


if __name__ == "__main__":
    main()
