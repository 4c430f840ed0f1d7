"""Commands from the ground: each is answered, is carried out at most once, and expires rather than fire late."""

import queue
import threading
from collections.abc import Callable

from ...core import SlickwatchError
from ...core.actions import Action, Spectra
from ...core.messages import MAX_TEXT_LENGTH, Answer, Command
from ...core.stage import Stage

MAX_WAITING = 16
MAX_LIFETIME_S = 120.0

Outcome = tuple[str, Spectra | None]
Reply = Callable[[Answer], None]


class Commands:
    def __init__(
        self, run_id: str, uptime_s: Callable[[], float], act: Callable[[Action], Outcome],
        note: Callable[[Command | Answer], None],
    ) -> None:  # fmt: skip
        self._run_id, self._uptime_s, self._act, self._note = run_id, uptime_s, act, note
        self._lock = threading.Lock()
        self._waiting: dict[str, Reply] = {}
        self._answered: dict[str, tuple[float, Answer]] = {}
        self._queue: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self.stage = Stage("command handler", self._serve)

    def obey(self, command: Command, reply: Reply) -> None:
        """The ground repeats a command on each new connection until it has the answer."""
        with self._lock:
            if known := self._answered.get(command.id):
                reply(known[1])
            elif command.id in self._waiting:
                self._waiting[command.id] = reply
            elif len(self._waiting) >= MAX_WAITING:
                reply(Answer(command.id, False, "the aircraft has too many commands waiting"))
            else:
                self._waiting[command.id] = reply
                self._queue.put(command)

    def close(self) -> None:
        self._queue.put(None)
        self.stage.join(2)

    def _serve(self) -> None:
        for command in iter(self._queue.get, None):
            self._note(command)
            try:
                text, spectra = self._carry_out(command)
                answer = Answer(command.id, True, text[:MAX_TEXT_LENGTH], spectra)
            except (SlickwatchError, OSError) as error:
                answer = Answer(command.id, False, str(error)[:MAX_TEXT_LENGTH])
            self._note(answer)
            now_s = self._uptime_s()
            with self._lock:
                # By the time that one is forgotten, a repeat of it has long expired.
                self._answered = {k: v for k, v in self._answered.items() if now_s - v[0] < 5 * MAX_LIFETIME_S}
                self._answered[command.id] = now_s, answer
                self._waiting.pop(command.id)(answer)

    def _carry_out(self, command: Command) -> Outcome:
        if command.run_id != self._run_id:
            raise SlickwatchError("the aircraft restarted after this was sent")
        if not 0 <= command.expires_s - self._uptime_s() <= MAX_LIFETIME_S:
            raise SlickwatchError("it expired on the way, and was not carried out")
        return self._act(command.action)
