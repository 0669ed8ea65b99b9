"""`dibs run` holds signals back and takes them when it is ready, so that none cuts a call to the bot in half."""

from __future__ import annotations

import signal

_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


class HeldSignals:
    def __init__(self) -> None:
        # One that is ignored, as SIGHUP is under nohup, stays ignored here and in the job.
        self._passed_on = {number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, the job's status is thrown away
        held = {*self._passed_on, signal.SIGCHLD, signal.SIGALRM}
        self.original_mask = signal.pthread_sigmask(signal.SIG_BLOCK, held)

    def pending(self) -> int | None:
        return min(self._passed_on & signal.sigpending(), default=None)

    def pause(self, seconds: float) -> int | None:
        """Returns the signal that cut it short. `sigtimedwait` would invent one after Ctrl-Z and a late `fg`."""
        signal.setitimer(signal.ITIMER_REAL, seconds)
        number = signal.sigwaitinfo({*self._passed_on, signal.SIGALRM}).si_signo
        return None if number == signal.SIGALRM else number

    def next(self) -> signal.struct_siginfo:
        """Waits for one to pass on, or for SIGCHLD."""
        return signal.sigwaitinfo({*self._passed_on, signal.SIGCHLD})
