"""What the admin is told. Each distinct text is one message, so none holds a figure that changes."""

from __future__ import annotations

GARBLED_LIST = (
    "The NVIDIA driver returns garbled process lists, as some releases of the 535 series do, so the owners of busy GPUs"
    " are unknown. Upgrade the driver."
)
MIG = (
    "MIG is on for some GPUs. Each counts as one GPU, held by everyone on any of its slices, and idle jobs there go"
    " unnoticed. Turn MIG off if people should get whole GPUs."
)
MIG_WITHOUT_SLICES = (
    "A GPU is in MIG mode, but the agent sees no slices on it, so it is not offered as free. Create slices, let the"
    " agent read /dev/nvidia-caps, or turn MIG off."
)
MPS_CLIENTS = (
    "An MPS server is running, and this driver or GPU cannot list its clients, so their owners are unknown."
    " Run jobs without MPS, or use a Volta or later GPU with a current driver."
)
PID_NAMESPACE = (
    "The agent runs in a PID namespace, such as a container, from which it cannot tell whose the GPUs' processes are."
    " Run it on the host."
)
HIDDEN_PROCESSES = (
    "/proc hides other users' processes from the agent, so their owners are unknown. Add the agent's account to the"
    " gid= group of the hidepid mount, and remove any ProtectProc= from its unit."
)
NAMELESS_UID = (
    "A GPU process runs under a uid whose name cannot be looked up, so its owner is unknown. Check that the account"
    " exists and that the node can reach its directory (getent passwd UID)."
)
UNMAPPED_CONTAINER = (
    "A rootful container is using a GPU, and nothing records who started it, so its owner is unknown. Name the owner"
    " in the agent's --containers file, or use rootless containers."
)
_QUOTED_CHARS = 70


def cannot_read(what: str, failure: Exception) -> str:
    return (
        f"The agent cannot read {what} ({failure}), so any that may be in use shows as busy, owner unknown."
        " Check that nvidia-smi works under the agent's account, and upgrade the driver if it is old."
    )


def mapping_ignored(cause: str, fix: str) -> str:
    return f"The agent's --containers file {cause}, so the owners of rootful containers are unknown. {fix}."


def mapping_entry(entry: str, cause: str) -> str:
    quoted = "".join(character if character.isprintable() else " " for character in entry[:_QUOTED_CHARS])
    return f'In the agent\'s --containers file, "{quoted}" {cause}, so it names nobody. Correct or remove it.'
