import threading

import pytest

from benchmarks.flights import RUN
from slickwatch.core import SlickwatchError
from slickwatch.core.actions import SetExposure
from slickwatch.core.messages import DOWN, Command, Health, Holding, Piece, Result, decode
from slickwatch.edge.link import backlog as backlog_module
from slickwatch.edge.link.backlog import Backlog
from slickwatch.edge.link.commands import Commands
from slickwatch.edge.link.watcher import Newest, Watcher
from slickwatch.edge.newest import NewestFrames
from slickwatch.edge.sources.frames import Frame
from tests.edge.observations import observation
from tests.processes import eventually


def backlog_of(count, oily):
    backlog = Backlog(RUN)
    for frame in range(count):
        backlog.add(observation(frame, 50 * (frame in oily)))
    return backlog


def sent(watcher):
    messages = [decode(DOWN, wire) for wire in watcher.sendable(Health(0))]
    starts = [m for m in messages if isinstance(m, Result) or (isinstance(m, Piece) and not m.offset_bytes)]
    return [("summary", m.summary.frame) if isinstance(m, Result) else (m.kind, m.frame) for m in starts]


def test_the_newest_goes_first_then_oil_and_nothing_that_the_ground_has():
    holding = Holding(RUN.id, ((2, 4),), ((0, 1), (2, 4)))
    watcher = Watcher([backlog_of(6, oily={1})], holding, Newest(5, 0, None), 0)
    watcher.limit_bytes = 10**9
    summaries = [("summary", frame) for frame in (5, 1, 4, 0)]
    assert sent(watcher) == [*summaries, ("map", 5), ("map", 1), ("map", 4), ("picture", 1)]


def test_credit_bounds_what_is_sent_and_a_new_summary_overtakes_maps():
    backlog = backlog_of(3, oily=())
    watcher = Watcher([backlog], Holding("an earlier run", ((0, 9),), ((0, 9),)), Newest(2, 0, None), 0)
    watcher.limit_bytes = 2400
    assert 2400 <= sum(map(len, watcher.sendable(Health(0)))) < 2400 + 1250
    backlog.add(observation(3))
    watcher.publish(Newest(3, 1, None))
    assert sent(watcher) == []
    watcher.limit_bytes += 1300
    assert sent(watcher)[0] == ("summary", 3)


def test_a_full_backlog_gives_up_clean_maps_before_oil(monkeypatch):
    monkeypatch.setattr(backlog_module, "MAX_UNRECORDED_BYTES", 5.4 * len(observation(0).packed_map))
    kept = {frame for kind, frame in backlog_of(8, oily={0, 1}).blobs if kind == "map"}
    assert kept == {0, 1, 6, 7}


def test_a_command_is_carried_out_once_and_never_late_or_by_another_run():
    done, answers = [], []

    def act(action):
        if action.exposure_ms == 9:
            raise SlickwatchError("no")
        return str(done.append(action.exposure_ms)), None

    commands = Commands("run", lambda: 100, act, lambda _: None)
    orders = [
        ("a", "run", 105, 1),
        ("a", "run", 105, 1),
        ("b", "run", 99, 2),
        ("c", "old", 105, 3),
        ("d", "run", 105, 9),
    ]
    for name, run, expires_s, value in orders:
        count = len(answers)
        commands.obey(Command(name, run, expires_s, SetExposure(value)), answers.append)
        eventually(lambda count=count: len(answers) > count)
    commands.close()
    assert done == [1]
    assert [answer.done for answer in answers] == [True, True, False, False, False]
    assert ("expired" in answers[2].text, "restarted" in answers[3].text) == (True, True)


def test_the_newest_frame_wins_drops_are_counted_and_a_failure_is_passed_on():
    burst_over, carry_on = threading.Event(), threading.Event()

    def camera():
        yield from (Frame("", time_s) for time_s in range(5))
        burst_over.set()
        carry_on.wait()
        raise OSError("cable pulled")

    newest = NewestFrames(camera())
    burst_over.wait()
    assert (next(newest).exposed_s, newest.dropped) == (4, 4)
    carry_on.set()
    with pytest.raises(OSError, match="cable pulled"):
        next(newest)
