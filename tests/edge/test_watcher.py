import threading

import pytest

from slickwatch.core.messages import DOWN, Dial, Piece, Summary, decode
from slickwatch.edge import backlog as backlog_module
from slickwatch.edge.backlog import Backlog
from slickwatch.edge.newest import NewestFrames
from slickwatch.edge.sources.frames import Frame
from slickwatch.edge.watcher import Watcher
from tests.edge.observations import HEALTH, RUN, observation


def backlog_of(count, oily):
    backlog = Backlog()
    for frame in range(count):
        backlog.add(observation(frame, 50 * (frame in oily)))
    return backlog


def sent(watcher):
    messages = [decode(DOWN, wire) for wire in watcher.sendable(HEALTH, 0)]
    starts = [m for m in messages if isinstance(m, Summary) or (isinstance(m, Piece) and not m.offset_bytes)]
    return [(getattr(message, "kind", "summary"), message.frame) for message in starts]


def test_the_newest_goes_first_then_oil_and_nothing_that_the_ground_has():
    watcher = Watcher(RUN, backlog_of(6, oily={1}), Dial(RUN.id, ((2, 4),), ((0, 1), (2, 5))), 0)
    watcher.limit_bytes = 10**9
    summaries = [("summary", frame) for frame in (5, 1, 4, 0)]
    assert sent(watcher) == [*summaries, ("map", 5), ("map", 1), ("picture", 5)]


def test_credit_bounds_what_is_sent_and_a_new_summary_overtakes_maps():
    backlog = backlog_of(3, oily=())
    watcher = Watcher(RUN, backlog, Dial("an earlier run", ((0, 9),), ((0, 9),)), 0)
    assert 2400 <= sum(map(len, watcher.sendable(HEALTH, 0))) < 2400 + 1250
    backlog.add(observation(3))
    watcher.owe(3)
    assert sent(watcher) == []
    watcher.limit_bytes += 1300
    assert sent(watcher)[0] == ("summary", 3)


def test_a_full_backlog_gives_up_clean_maps_before_oil(monkeypatch):
    monkeypatch.setattr(backlog_module, "MAX_MAP_BYTES", 3.5 * len(observation(0).packed_map))
    monkeypatch.setattr(backlog_module, "MAX_FRAMES", 7)
    backlog = backlog_of(8, oily={0, 1})
    assert (list(backlog.summaries), list(backlog.maps)) == ([1, 2, 3, 4, 5, 6, 7], [1, 6, 7])


def test_the_newest_frame_wins_drops_are_counted_and_a_failure_is_passed_on():
    burst_over, carry_on = threading.Event(), threading.Event()

    def camera():
        yield from (Frame("", time_s) for time_s in range(5))
        burst_over.set()
        carry_on.wait()
        raise OSError("cable pulled")

    newest = NewestFrames(camera())
    burst_over.wait()
    assert (next(newest).time_s, newest.dropped) == (4, 4)
    carry_on.set()
    with pytest.raises(OSError, match="cable pulled"):
        next(newest)
