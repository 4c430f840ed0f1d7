"""Against servers on this machine."""

import email
import json
import re
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from msgspec.structs import replace
from paho.mqtt import client as mqtt

from benchmarks.flights import RUN, Aloft, Slick, deliver, held, hover, observations
from benchmarks.link import small_disk
from slickwatch.core import SlickwatchError
from slickwatch.ground_station.alerts import notifier
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from tests.processes import eventually

OIL = list(observations([(0, 0, 0), (0, 0, 0.25)], [Slick(0, 0, 9)]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setattr(notifier, "FIRST_RETRY_S", 0.1)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(
                (server.status, self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            )
            self.send_response(server.posts[-1][0])
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_the_outbox_retries_outlasts_a_restart_and_keeps_no_password(opened, aircraft, webhook, tmp_path):
    webhook.status = 503
    url = f"json://crew:hunter2@127.0.0.1:{webhook.server_port}/hook"
    settings = GroundSettings(aircraft.address, data=tmp_path, notify=(url,))
    with closing(Station(settings)) as station:
        deliver(aircraft, station, OIL)
        eventually(lambda: len(webhook.posts) > 1 and station.notifier.failing)
    webhook.status = 200
    station = opened(Station(settings))
    eventually(lambda: station.records.log.latest(action="notify"))
    (body,) = [body for status, _, body in webhook.posts if status == 200]
    # The alert may come from the coarse map, whose area is a little less exact.
    area = re.match(r"Incident 1, probable: diesel, ([\d.]+) m²", body["message"])[1]
    assert float(area) == pytest.approx(9, rel=0.1)
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


def test_updates_follow_in_order_each_with_its_time_and_the_log_has_their_words(
    opened, aircraft, webhook, tmp_path, monkeypatch
):
    monkeypatch.setattr("slickwatch.ground_station.incidents.lifecycle.UPDATE_S", 0.1)
    webhook.status, url = 503, f"json://127.0.0.1:{webhook.server_port}"
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path, notify=(url,))))
    log = station.records.log
    deliver(aircraft, station, OIL)
    deliver(aircraft, station, observations(hover(4, 60), [Slick(0, 0, 90)], first=240))
    eventually(lambda: log.latest(action="update") and webhook.posts)
    webhook.status = 200
    sent = eventually(lambda: len(sent := log.latest(action="notify")) >= 2 and sent[::-1])
    first, second = [body["message"] for status, _, body in webhook.posts if status == 200][:2]
    assert (first.startswith("Incident 1"), second.startswith("Update: it is larger. Incident 1")) == (True, True)
    assert all(re.search(r"Message of \d\d \w+ \d\d:\d\d:\d\d UTC\.$", message) for message in (first, second))
    assert (sent[0].text.endswith(first), sent[1].text.endswith(second), log.oil_alerts) == (True, True, 1)


def test_a_full_disk_alarms_from_memory_and_loses_nothing(opened, aircraft, webhook, tmp_path):
    with ExitStack() as stack:
        try:
            disk = stack.enter_context(small_disk(tmp_path / "disk", 8))
        except subprocess.CalledProcessError:
            pytest.skip("a tmpfs cannot be mounted here")
        settings = GroundSettings(aircraft.address, data=disk, notify=(f"json://127.0.0.1:{webhook.server_port}",))
        station = stack.enter_context(closing(Station(settings)))
        log = station.records.log
        eventually(lambda: station.aircraft.linked and not station.behind)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
        aircraft.publish(OIL)
        eventually(lambda: len(webhook.posts) == 2)
        told = " ".join(body["message"] for _, _, body in webhook.posts)
        assert ("cannot be stored: database or disk is full" in told, "Oil is in view" in told) == (True, True)
        assert (len(log.waiting()), station.aircraft.linked, bool(station.fault)) == (2, True, True)
        (disk / "filler").unlink()
        eventually(lambda: log.oil_alerts == 1 and held(station) == (2, 2) and not (station.fault or log.unstored))
        assert any("disk is full" in alert.text and alert.id > 0 for alert in log.waiting())
        eventually(lambda: len(webhook.posts) >= 4)
        assert sum("disk is full" in body["message"] for _, _, body in webhook.posts) == 1


def test_a_replay_alerts_on_the_page_alone(opened, webhook, tmp_path):
    aircraft, url = opened(Aloft(replace(RUN, replay_frames=2))), f"json://127.0.0.1:{webhook.server_port}"
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path, notify=(url,))))
    deliver(aircraft, station, OIL)
    assert station.records.log.waiting()[0].text.startswith("REPLAY")
    assert (station.records.db.rows("SELECT * FROM outbox"), webhook.posts) == ([], [])


def test_mail_and_chat_and_markup_stays_text(opened, webhook, tmp_path):
    class Inbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    (server := Controller(inbox := Inbox(), "127.0.0.1", free_port())).start()
    aircraft = opened(Aloft(replace(RUN, classes=("water", "<b>oil", "crude"), oil=("<b>oil", "crude"))))
    mail = f"mailto://127.0.0.1:{server.port}?from=drone@example.org&to=crew@example.org"
    urls = (mail, f"mmost://127.0.0.1:{webhook.server_port}/abc123")
    deliver(aircraft, opened(Station(GroundSettings(aircraft.address, data=tmp_path, notify=urls))), OIL)
    eventually(lambda: inbox and webhook.posts)
    server.stop()
    parts = {part.get_content_type(): part.get_payload(decode=True) for part in inbox[0].walk()}
    assert (b"<b>oil" in parts["text/plain"], b"<b>oil" in parts.get("text/html", b"")) == (True, False)
    assert "Incident 1" in webhook.posts[0][2]["text"]


def test_mqtt(opened, aircraft, tmp_path):
    if not (program := shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")):
        pytest.skip("mosquitto is not installed")
    port, heard, listener = free_port(), [], mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    with subprocess.Popen([program, "-p", str(port)]) as broker:
        try:
            eventually(lambda: listener.connect("127.0.0.1", port) == 0)
            listener.on_subscribe, listener.on_message = (
                lambda *_: heard.append(b""),
                lambda *a: heard.append(a[2].payload),
            )
            listener.subscribe("port/oil")
            eventually(lambda: listener.loop(0.05) == 0 and heard)
            settings = GroundSettings(aircraft.address, data=tmp_path, notify=(f"mqtt://127.0.0.1:{port}/port/oil",))
            deliver(aircraft, opened(Station(settings)), OIL)
            assert b"Incident 1" in eventually(lambda: listener.loop(0.05) == 0 and heard[-1])
        finally:
            broker.terminate()


def test_a_bad_address_is_refused_without_being_repeated(tmp_path):
    with pytest.raises(SlickwatchError, match=r"^address 1 under 'notify' is not one that Apprise can send to$"):
        Station(GroundSettings(data=tmp_path, notify=("nonsense://secret",)))
