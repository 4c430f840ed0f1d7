"""Another machine's clock, from messages that carry it and take an unknown time to come."""

import math

# Crystals differ by less than this.
_MAX_DRIFT = 2e-4
_RESET_S = 1.0


class ClockOffset:
    """Local time is remote time + `offset_s`. The quickest message tells it best."""

    def __init__(self) -> None:
        self.offset_s = math.inf
        self._remote_s = -math.inf

    def local(self, remote_s: float, arrived_s: float) -> float:
        since_s, self._remote_s = remote_s - self._remote_s, remote_s
        # A clock that runs backwards has been restarted or set.
        known_s = self.offset_s + _MAX_DRIFT * max(since_s, 0) if since_s > -_RESET_S else math.inf
        self.offset_s = min(known_s, arrived_s - remote_s)
        return remote_s + self.offset_s
