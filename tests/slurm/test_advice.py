"""The options of an sbatch line, judged as Slurm would read them, on random clusters."""

import shlex
from random import Random

from bot.core.slurm.hostlists import hostlist
from gpudibs_agent.slurm.notation import hosts
from tests.support.clusters import Login, PretendSlurm

KINDS = {"p100": "pascal", "v100": "volta", "a100": "ampere", "a40": "ampere"}


def random_cluster(random):
    slurm = PretendSlurm()
    slurm.partition("gpu", 24, default=True)
    slurm.partition("short", 1)
    for number in range(random.randint(1, 12)):
        gpus = {kind: random.choice([1, 2, 4]) for kind in random.sample(list(KINDS), random.choice([1, 1, 2]))}
        features = random.sample(["ib", "nvlink", "amd"], random.randint(0, 2))
        slurm.add([f"n{number + 5}"], gpus, random.choice(["gpu", "gpu short", "short"]), " ".join(features))
    return slurm


def could_get(slurm, options):
    """The GPU types on each node on which Slurm could start the job."""
    *kind, each = options["--gres"].split(":")[1:]
    for node in slurm.nodes.values():
        sets = [gpus for gpus in node.gpus if gpus.type in (kind or KINDS)]
        has_feature = "--constraint" not in options or set(options["--constraint"].split("|")) & set(node.features)
        is_allowed = options["--partition"] in node.partitions and node.name not in hosts(options.get("--exclude", "x"))
        if has_feature and is_allowed and sum(gpus.count for gpus in sets) >= int(each):
            yield {gpus.type for gpus in sets}


def test_a_line_can_start_and_can_only_get_what_was_asked_for(make_lab):
    random, lines = Random(6), 0
    login = Login(make_lab(hardware={}, slurm={"login1": {}}, commands_per_minute=10_000), PretendSlurm())
    for _ in range(300):
        login.slurm = slurm = random_cluster(random)
        login.report()
        word, gpus, hours = random.choice([*KINDS, *KINDS.values()]), random.choice([1, 2, 4, 8]), random.choice([1, 6])
        negated = random.random() < 0.3
        heard = login.lab.alice.says(f"/reserve {gpus} gpus {hours}h {'!' * negated}{word}")
        if heard.kind == "sbatch":
            lines += 1
            options = dict(option.split("=") for option in shlex.split(heard.data["sbatch"])[1:-1])
            landings, nodes = list(could_get(slurm, options)), int(options.get("--nodes", 1))
            assert len(landings) >= nodes
            assert nodes * int(options["--gres"].rpartition(":")[2]) == gpus
            assert all((word in (kind, KINDS[kind])) != negated for kinds in landings for kind in kinds)
            assert hours == 1 or options["--partition"] == "gpu"
    assert lines > 100


def test_a_list_of_hosts_reads_back_as_it_was_given():
    names = ["gpu08", "gpu09", "gpu10", "gpu12", "n9", "n10", "big", "r1n1", "r1n2"]
    assert hostlist(names) == "gpu[08-10,12],n9,n10,big,r1n[1-2]"
    assert hosts(hostlist(names)) == names
