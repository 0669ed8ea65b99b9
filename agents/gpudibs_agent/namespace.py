"""How far the driver's pids can be believed when the agent is not in the host's PID namespace.

Recent drivers list only the processes that the agent can see, by the numbers that it knows them by. Older ones list
everyone by their numbers on the host, which here are nobody's or a bystander's.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from gpudibs_agent.procfs import Proc
from gpudibs_agent.tenants import Tenant

_FIRST_SERIES_WITH_LOCAL_PIDS = 560


class Namespace:
    def __init__(self, proc: Proc) -> None:
        self._proc = proc

    @cached_property
    def nested(self) -> bool:
        return self._proc.in_pid_namespace()

    def misleads(self, driver_version: str | None, tenants: Iterable[Tenant]) -> bool:
        if not self.nested:
            return False
        series = (driver_version or "").partition(".")[0]
        if self._proc.shows_outer_pids() or not series.isdecimal() or int(series) < _FIRST_SERIES_WITH_LOCAL_PIDS:
            return True
        return any(tenant.dead and tenant.started is None for tenant in tenants)  # a pid that was never seen here
