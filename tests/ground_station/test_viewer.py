"""The page in Chromium."""

import base64
import json
import os
import re
import shutil
import sqlite3
import stat
import threading
import urllib.error
import urllib.request
from contextlib import closing
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
from fastapi import FastAPI
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from starlette.requests import HTTPConnection

from benchmarks.flights import RUN, Aloft, Slick, hover, observations
from benchmarks.link import small_flight
from slickwatch.ground_station.viewer.guard import Guard, token_in
from tests.processes import eventually, get_json, serving

expect.set_options(timeout=40_000)
MARKUP = "=1+1<b id=x>oil</b>{{6*7}}"
COUNT_BEEPS = "window.beeps = 0; const start = OscillatorNode.prototype.start;"
COUNT_BEEPS += "OscillatorNode.prototype.start = function () { beeps++; start.call(this) }"


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH and CHROMIUM is not set")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium)) as launched:
        yield launched


@pytest.fixture
def page(browser):
    errors = []
    with closing(browser.new_context(viewport={"width": 1400, "height": 800})) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def image(page, selector):
    encoded = page.locator(selector).get_attribute("src").partition(",")[2]
    return cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_UNCHANGED)[:, :, [2, 1, 0, 3]]


def test_the_demo_shows_picture_map_alert_and_spectrum_and_asks_nothing_outside(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with serving("demo", "--port", 0, "--no-browser") as (_, url):
        page.goto(url)
        expect(page.locator("#alarm")).to_contain_text("SIMULATED. Incident 1")
        expect(page.get_by_text("Model trained on simulated data")).to_be_visible()
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 205)
        expect(page.locator(".leaflet-mosaic-pane img").first).to_have_js_property("naturalWidth", 256)
        expect(page.locator("#picture")).not_to_have_attribute("src", page.locator("#picture").get_attribute("src"))
        page.locator(".frame").click()
        expect(page.locator("#spectrum canvas")).to_be_visible()
        press(page, "Close")
        press(page, "Aircraft")
        press(page, "Take dark (cap on)")
        expect(page.locator("#outcome")).to_contain_text("Not done")
    assert [request for request in requests if not request.startswith((url, "data:"))] == []


def test_from_clean_water_to_alert_to_report_with_markup_as_text_everywhere(page, tmp_path):
    seen = list(observations([(0, 0, look / 4) for look in range(3)], [Slick(0, 0, 43, from_s=0.2)]))
    aircraft = Aloft(replace(RUN, classes=("water", MARKUP, "crude"), oil=(MARKUP, "crude")))
    with serving("ground", "--edge", aircraft.address, "--data", tmp_path, "--port", 0) as (ground, url):
        with closing(aircraft):
            page.add_init_script(COUNT_BEEPS)
            page.goto(url)
            (second := page.context.new_page()).goto(url)
            eventually(lambda: aircraft.publish(seen[:1]) and "No slick in view" in page.inner_text("#verdict"))
            aircraft.publish(seen[1:2])
            expect(page.locator(".incident")).to_contain_text("doubtful")
            expect(page.locator("#alarm")).to_have_count(0)
            aircraft.publish(seen[2:])
            aircraft.health["finished"] = True
            for viewer in (page, second):
                expect(viewer.locator("#alarm")).to_contain_text(f"{MARKUP}, 43 m²")
            expect(page.locator("#frame-caption")).to_have_text("Frame 2")
            assert image(page, "#class-map")[[205, 20], 205].tolist() == [[255, 225, 50, 150], [20, 95, 165, 0]]
            page.get_by_text("Slickwatch", exact=True).click()
            page.wait_for_function("beeps > 0")
            press(page, "Acknowledge")
            expect(second.locator("#alarm")).to_have_count(0)

        expect(page.locator("#verdict")).to_contain_text("Link lost")
        page.locator(".incident").click()
        press(page, "Dismiss")
        expect(page.get_by_text("give a reason")).to_be_visible()
        page.get_by_label("Note, or reason to dismiss").fill(MARKUP)
        press(page, "Add note")
        expect(page.locator(".entry").last).to_contain_text(MARKUP)
        page.get_by_label("Bonn code").click()
        page.get_by_role("option", name="2 rainbow").click()
        expect(page.get_by_text("0.013 to 0.2")).to_be_visible()
        press(page, "Confirm")
        expect(second.locator(".incident")).to_contain_text("confirmed")
        page.locator("#timeline").click(position={"x": 1, "y": 5})
        expect(page.locator("#frame-caption")).to_have_text("Frame 0")
        press(page, "Hand over")
        page.get_by_label("Observer").fill(MARKUP)
        expect(page.get_by_text("Open the report")).to_have_attribute("href", re.compile("observer=%3D1"))
        with page.expect_popup() as popup:
            page.get_by_text("Open the report").click()
        expect(popup.value.get_by_text(MARKUP)).to_have_count(5)
        assert [viewer.locator("#x").count() for viewer in (page, second, popup.value)] == [0, 0, 0]
        ground.kill()
        expect(page.get_by_text("This page has lost the ground station")).to_be_visible()
    with serving("ground", "--edge", aircraft.address, "--data", tmp_path, "--port", 0) as (_, url):
        (feature,) = get_json(f"{url}/api/incidents")["features"]
        assert [feature["properties"][key] for key in ("state", "bonn_code", "notes")] == ["confirmed", 2, MARKUP]
        page.goto(url)
        expect(page.locator(".incident")).to_contain_text("confirmed")
        page.get_by_label("Flight").click()
        page.get_by_role("option", name="Flight 1").click()
        expect(page.locator(".number.confirmed")).to_have_text("1")


def test_two_aircraft_have_a_bar_and_a_picture_each_and_share_the_map(page, opened, aircraft):
    other = opened(Aloft(replace(RUN, id="second")))
    with serving(
        "ground", "--edge", f"{MARKUP}={aircraft.address}", "--edge", f"south={other.address}", "--port", 0
    ) as (_, url):
        page.goto(url)
        aircraft.publish(observations(hover(2), [Slick(0, 0, 20)]))
        other.publish(observations(hover(6, 0, 30), [Slick(30, 0, 9)]))
        expect(page.locator(".number.probable")).to_have_count(2)
        expect(page.locator(".verdict .name")).to_have_text([MARKUP, "south"])
        expect(page.locator("#frame-caption")).to_have_text("Frame 1")
        page.get_by_text("south", exact=True).click()
        expect(page.locator("#frame-caption")).to_have_text("Frame 5")
        aircraft.publish(observations(hover(4, 60), [Slick(0, 0, 150)], first=2))
        expect(page.locator("#alarm")).to_contain_text("diesel, 150 m²")


def test_a_replay_is_marked_and_steered_from_the_page(page, tmp_path):
    small_flight(tmp_path / "cubes", 8)
    with serving("edge", "--source", tmp_path / "cubes", "--model", "demo", "--bind", "tcp://127.0.0.1:*") as (edge, _):
        assert "Classified 8" in edge.stdout.readline()
    with serving("replay", "recordings", "--port", 0, "--no-browser") as (_, url):
        page.goto(url)
        expect(page.locator("#verdict")).to_contain_text("The replay has ended")
        expect(page.locator("header")).to_contain_text("REPLAY")
        press(page, "Step")
        page.locator("#timeline").click(position={"x": 1, "y": 5})
        expect(page.locator("#frame-caption")).to_have_text("Frame 0")
        press(page, "Step")
        expect(page.locator("#frame-caption")).to_have_text("Frame 1")
        expect(page.locator("#verdict")).to_contain_text("Paused")


def test_the_users_own_chart_is_drawn(page, aircraft, tmp_path):
    with closing(sqlite3.connect(tmp_path / "chart.mbtiles")) as tiles, tiles:
        tiles.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        tile = cv2.imencode(".png", np.zeros((256, 256), np.uint8))[1].tobytes()
        tiles.execute("INSERT INTO tiles VALUES (10, 524, 682, ?)", (tile,))
    quay = {"type": "LineString", "coordinates": [[4.3, 51.3], [4.31, 51.31]]}
    (tmp_path / "port.geojson").write_text("\ufeff" + json.dumps(quay))
    options = "--basemap", tmp_path / "chart.mbtiles", "--outline", tmp_path / "port.geojson"
    with serving("ground", "--edge", aircraft.address, "--port", 0, *options) as (_, url):
        page.goto(url)
        expect(page.locator('img[src="/basemap/10/524/341"]')).to_have_js_property("naturalWidth", 256)


def test_another_site_can_neither_read_nor_drive_it(page, aircraft):
    probe = """async (url) => [
      await fetch(url + '/api/status').then(() => 'read', () => 'refused'),
      await new Promise((say) => Object.assign(
        new WebSocket(url.replace('http', 'ws') + '/_nicegui_ws/socket.io/?EIO=4&transport=websocket'),
        {onopen: () => say('open'), onerror: () => say('refused')}))]"""
    with (
        serving("ground", "--edge", aircraft.address, "--port", 0) as (_, url),
        HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as other,
    ):
        page.goto(url)
        assert page.evaluate(probe, url) == ["read", "open"]
        threading.Thread(target=other.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        assert page.evaluate(probe, url) == ["refused", "refused"]
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.urlopen(urllib.request.Request(f"{url}/api/status", headers={"Host": "other.example"}))


def test_beyond_loopback_it_needs_the_token(tmp_path):
    token = token_in(tmp_path)
    assert (token_in(tmp_path), stat.S_IMODE((tmp_path / "viewer.token").stat().st_mode)) == (token, 0o600)

    def status(query="", **headers):
        named = [(key.encode(), value.encode()) for key, value in {"host": "laptop:8080", **headers}.items()]
        request = HTTPConnection({"type": "http", "path": "/", "query_string": query.encode(), "headers": named})
        return (response := Guard(FastAPI(), token)._instead(request)) and response.status_code

    assert [status(), status("token=wrong"), status(f"token={token}")] == [401, 401, 307]
    assert [status(cookie=f"slickwatch={token}"), status(authorization=f"Bearer {token}")] == [None, None]
    assert status(cookie=f"slickwatch={token}", origin="http://other.example") == 403
