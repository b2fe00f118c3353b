"""Ctrl-C and SIGTERM end the command by unwinding it, so that drafts are removed and workers stopped."""

import signal
import sys
import threading

_STOPPING = (signal.SIGINT, signal.SIGTERM)
_RETRY_SECONDS = 0.01  # long enough to have left a finaliser


class StopSignals:
    """Remembers the signal, because its exception may not arrive as one: an import that it cuts short can raise
    ImportError, a threading.Condition RuntimeError, and a finaliser nothing at all."""

    def __init__(self) -> None:
        self.received: int | None = None

    def catch(self) -> None:
        sys.unraisablehook = self._send_again
        for number in _STOPPING:
            if signal.getsignal(number) != signal.SIG_IGN:  # as a shell asks for a job in the background
                signal.signal(number, self._unwind)

    def release(self) -> None:
        """For when nothing is left to unwind."""
        for number in _STOPPING:
            if signal.getsignal(number) == self._unwind:
                signal.signal(number, signal.SIG_DFL)

    def _unwind(self, number: int, _: object) -> None:
        self.received = number
        raise KeyboardInterrupt

    def _send_again(self, lost: "sys.UnraisableHookArgs") -> None:
        if self.received is None:
            sys.__unraisablehook__(lost)
        elif lost.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_SECONDS, signal.raise_signal, [self.received]).start()
