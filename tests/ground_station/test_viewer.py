"""The page in Chromium."""

import base64
import os
import shutil
import urllib.error
import urllib.request
from contextlib import closing

import cv2
import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from slickwatch.edge.downlink import Downlink
from tests.edge.observations import HEALTH, RUN, observation
from tests.processes import get_json, serving

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH and CHROMIUM is not set")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium)) as browser,
    ):
        yield browser.new_page(viewport={"width": 1400, "height": 800})


def image(page, selector):
    encoded = page.locator(selector).get_attribute("src").partition(",")[2]
    return cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_COLOR)[:, :, ::-1]


def test_the_demo_shows_a_picture_a_map_and_an_alert_and_asks_nothing_outside(page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with serving("demo", "--port", 0, "--no-browser") as (_, url):
        page.goto(url)
        expect(page.get_by_role("alert").first).to_contain_text("(simulated)")
        expect(page.get_by_text("Model trained on simulated data")).to_be_visible()
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 205)
        expect(page.locator("#class-map")).to_have_js_property("naturalWidth", 410)
        shown = page.locator("#picture").get_attribute("src")
        expect(page.locator("#picture")).not_to_have_attribute("src", shown)
    assert [request for request in requests if not request.startswith((url, "data:"))] == []
    assert errors == []


def test_from_clean_water_to_an_acknowledged_alert_to_a_lost_link(page, tmp_path):
    markup = "<b id=x>oil</b>{{6*7}}"
    run = msgspec.structs.replace(RUN, classes=("water", markup), oil=(markup,))
    downlink = Downlink("tcp://127.0.0.1:*", run, lambda: msgspec.structs.replace(HEALTH, frame_age_s=0.0))
    with serving("ground", "--edge", downlink.address, "--data", tmp_path, "--port", 0) as (ground, url):
        with closing(downlink):
            page.goto(url)
            downlink.publish(observation(0))
            expect(page.locator("#verdict")).to_contain_text("No slick in view")
            expect(page.get_by_role("alert")).to_have_count(0)
            downlink.publish(observation(1, 100))
            expect(page.locator("#verdict")).to_contain_text(f"43 m², mostly {markup}")
            expect(page.get_by_text("Class map, frame 1", exact=True)).to_be_visible()
            assert image(page, "#class-map")[[50, 200], 50].tolist() == [[255, 225, 50], [20, 95, 165]]
            expect(page.get_by_role("alert")).to_contain_text(markup)
            expect(page.locator("#x")).to_have_count(0)
            page.get_by_role("button", name="Acknowledge").click()
            expect(page.get_by_role("alert")).to_have_count(0)
            assert get_json(f"{url}/api/alerts")[0]["acknowledged_s"] > 0
        expect(page.locator("#verdict")).to_contain_text("Link lost")
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.urlopen(urllib.request.Request(f"{url}/api/status", headers={"Host": "other.example"}))
        ground.terminate()
        expect(page.get_by_text("This page has lost the ground station")).to_be_visible()
