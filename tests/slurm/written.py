"""Slurm's output, written out: for releases, settings and sizes that the real one in the tests does not have."""

from subprocess import CompletedProcess

from gpudibs_agent.slurm.commands import Commands
from gpudibs_agent.slurm.jobs import Row

RELEASES = ("21.08", "22.05", "23.02", "23.11")


class WrittenSlurm(Commands):
    def __init__(self, release="23.11"):
        super().__init__()
        self.release = release
        self.gpu = "gres/gpu" if release >= "23.11" else "gres:gpu"
        self.nodes, self.rows, self.details = [], [], []
        self.config = "PreemptType             = (null)\nPrivateData             = none\n"

    def node(self, name, gres="gpu:8(S:0-1)", used="gpu:0", state="IDLE", drained="N/A", more="", last=""):
        effective = "CPUEfctv=62 " if self.release >= "22.05" else ""
        resume = " ResumeAfterTime=None" if self.release >= "23.02" else ""
        self.nodes.append(
            f"NodeName={name} Arch=x86_64 CoresPerSocket=32 \n   CPUAlloc=2 {effective}CPUTot=64 CPULoad=1.50\n"
            f"   AvailableFeatures=ampere,ib\n   ActiveFeatures=ampere,ib\n   Gres={gres}\n   GresDrain={drained}\n"
            f"   GresUsed={used}\n   NodeAddr={name} NodeHostName={name} Version={self.release}.1\n"
            f"   OS=Linux 5.14.0 #1 SMP\n   RealMemory=5000 AllocMem=1000 FreeMem=N/A Sockets=2 Boards=1\n{more}"
            f"   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A\n   Partitions=gpu \n"
            f"   BootTime=1{self.mark} SlurmdStartTime=1{self.mark}\n   LastBusyTime=1{self.mark}{resume}\n"
            f"   CfgTRES=cpu=64,mem=5000M,billing=64,gres/gpu=8\n   AllocTRES=cpu=2,mem=1000M\n{last}\n"
        )

    def job(self, number, nodelist="", devices=(), **fields):
        """Pending unless it has nodes. `devices` pairs a list of nodes with what the job has on each."""
        state, start = ("RUNNING", f"1{self.mark}") if nodelist else ("PENDING", "N/A")
        asked = "cpu=2,mem=1000M,node=1", "N/A", "N/A", "N/A", "N/A"
        row = Row(
            number, number, state, "alice", "gpu", nodelist, start, "1-02:03:04", "5:00", "1", "1", *asked, "None"
        )
        row = row._replace(**fields)
        self.rows.append("".join(f"{value}|{self.mark}" for value in row) + "\n")
        tres = f"ReqTRES={row.tres}\n   AllocTRES={row.tres}" if self.release >= "23.02" else f"TRES={row.tres}"
        held = "".join(f"     Nodes={nodes} CPU_IDs=0-1,4 Mem=1000 GRES={gres}\n" for nodes, gres in devices)
        self.details.append(
            f"JobId={number} JobName=train\n   UserId=alice(1001) GroupId=lab(100) MCS_label=N/A\n"
            f"   Priority=100 Nice=0 Account=lab QOS=normal\n   JobState={state} Reason=None Dependency=(null)\n"
            f"   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0\n   RunTime={row.used} TimeLimit=2-00:00:00\n"
            f"   SubmitTime=1{self.mark} EligibleTime=1{self.mark}\n   StartTime={start} EndTime=Unknown Deadline=N/A\n"
            f"   Partition=gpu AllocNode:Sid=login:1\n   ReqNodeList=(null) ExcNodeList=(null)\n"
            f"   NodeList={nodelist}\n"
            f"   NumNodes={row.nodes} NumCPUs=2 NumTasks=1 CPUs/Task=2 ReqB:S:C:T=0:0:*:*\n   {tres}\n"
            f"   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n   JOB_GRES=gpu:1\n{held}"
            "   MinCPUsNode=2 MinMemoryNode=1000M MinTmpDiskNode=0\n   Features=(null) DelayBoot=00:00:00\n"
            "   Command=/home/alice/train.sh\n   WorkDir=/home/alice\n   StdOut=/home/alice/train.out\n\n"
        )

    def run(self, *command, **_):
        printed = {
            "config": [self.config],
            "partitions": ["PartitionName=gpu Default=YES MaxTime=UNLIMITED PriorityTier=1 PreemptMode=OFF State=UP\n"],
            "nodes": self.nodes,
            "job": self.details,
        }.get(command[-1], self.rows)
        if command[-2] == "job":
            printed = [record for record in self.details if record.startswith(f"JobId={command[-1]} ")]
        return CompletedProcess(command, 0, "".join(printed), "")


def large_cluster(nodes, running, pending):
    """Eight GPUs a node, and one for each running job."""
    slurm = WrittenSlurm()
    for number in range(nodes):
        held = len(range(number, running, nodes))
        indices = f"0-{held - 1}" if held else "N/A"
        slurm.node(f"gpu{number:04}", "gpu:a100:8(S:0-1)", f"gpu:a100:{held}(IDX:{indices})", "MIXED")
    for number in range(running + pending):
        name = f"gpu{number % nodes:04}" if number < running else ""
        devices = [(name, f"gpu:a100:1(IDX:{number // nodes})")] if name else []
        tres = f"cpu=2,mem={number % 500}G,node=1,gres/gpu=1"
        slurm.job(str(4_000_000 + number), name, devices, tres=tres, reason="Priority", user=f"user{number % 300:04}")
    return slurm
