import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.flights import RUN, Slick, hover, observations
from slickwatch.core import ClassMap
from slickwatch.core.class_map import map_names
from slickwatch.core.messages import Health
from slickwatch.core.readiness import checks
from slickwatch.edge.observation import Stamp, observe
from slickwatch.ground_station.link.aircraft import Aircraft
from slickwatch.ground_station.viewer.wording import on_frame, verdict
from tests.edge.observations import POSE, WITH_HULLS, observation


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
    assert said(observation(1, fill=0)) == ("blind", "Cannot judge")
    assert said(observation(2, fill=4)) == ("possible", "Possible oil in view")
    assert said(observation(3, 30, fill=0)) == ("oil", "Oil in view")
    now[0] = 60
    assert said() == ("blind", "Link lost")
    assert said(observation(4), published_s=1) == ("blind", "No new frame for 59 s")
    aircraft.take_health(Health(60, finished=True))
    assert said(observation(5)) == ("blind", "The source has ended")
    assert said(observation(0), run=replace(RUN, id="minerals", oil=())) == ("blind", "Not looking for oil")


def test_broken_oil_is_oil_in_view():
    (seen,) = observations(hover(1), [Slick(0, 0, 9000, cover=0.4)])
    assert on_frame(RUN, seen.summary).tone == "oil"


@pytest.mark.parametrize("stated", [True, False])
def test_water_that_is_49_percent_likely_oil_is_not_clean(stated):
    water, sure = np.ones((410, 410), np.uint8), np.full((410, 410), 0.51, np.float32)
    class_map = ClassMap(water, map_names(RUN.classes), RUN.oil, sure, oil_probability=1 - sure if stated else None)
    assert on_frame(RUN, observe(Stamp(0, 0, None, POSE), class_map).summary).headline == "Possible oil in view"


def test_a_deck_or_a_quay_is_not_clean_water():
    (seen,) = observations(hover(1), [Slick(0, 0, 9000, label=3)], run=WITH_HULLS)
    assert on_frame(WITH_HULLS, seen.summary).headline == "Cannot judge"


def test_an_old_white_or_a_simulated_model_on_real_water_gives_no_blue_bar_and_still_shows_oil():
    for run, age_s, cause in ((RUN, 3 * 86_400, "72 h old"), (replace(RUN, simulated_model=True), 60, "simulated")):
        clean, oily = (on_frame(run, replace(observation(0, side).summary, reference_age_s=age_s)) for side in (0, 30))
        assert (clean.tone, cause in clean.detail, oily.tone) == ("blind", True, "oil")


def test_the_checks_say_no_go_when_nothing_can_be_seen():
    levels = [{check.name: check.level for check in checks(RUN, Health(9, seen_share=seen))} for seen in (0, 0.3, 1)]
    assert [level["view"] for level in levels] == ["no-go", "caution", "go"]
