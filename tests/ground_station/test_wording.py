from msgspec.structs import replace

from benchmarks.flights import RUN
from slickwatch.core.messages import Health
from slickwatch.ground_station.link.aircraft import Aircraft
from slickwatch.ground_station.viewer.wording import verdict
from tests.edge.observations import observation


def test_only_a_fresh_judged_frame_is_called_free_of_oil():
    now = [0]
    aircraft = Aircraft(lambda: now[0])

    def said(seen=None, published_s=None, run=RUN):
        if seen:
            aircraft.take_run(run, now[0])
            aircraft.take_newest(seen.summary, now[0] if published_s is None else published_s)
            aircraft.change(heard_s=now[0])
        return verdict(aircraft).tone, verdict(aircraft).headline

    assert said() == ("blind", "Waiting for the aircraft")
    assert said(observation(0)) == ("clear", "No slick in view")
    assert said(observation(1, fill=0)) == said(observation(2, fill=4)) == ("blind", "Cannot judge")
    assert said(observation(3, 30, fill=0)) == ("oil", "Oil in view")
    now[0] = 60
    assert said() == ("blind", "Link lost")
    assert said(observation(4), published_s=1) == ("blind", "No new frame for 59 s")
    aircraft.take_health(Health(60, finished=True))
    assert said(observation(5)) == ("blind", "The source has ended")
    assert said(observation(0), run=replace(RUN, id="minerals", oil=())) == ("blind", "Not looking for oil")
