// What only the browser can do: draw the map's layers, and sound the alarm.
window.slickwatch = (() => {
  const COLOURS = { probable: "#ff3b1d", confirmed: "#ff3b1d", review: "#cc79c8", dismissed: "#9aa6b1" };
  const FINEST_ZOOM = 19, WILD_FIX_M = 2000;
  let map, flown, footprints, zones, following, placed, mosaic, tiles, tracks, marks, firstLon, redrawn = 0;

  // A flight across the antimeridian is drawn on the side where it was first seen.
  function near([lat, lon]) {
    firstLon ??= lon;
    return L.latLng(lat, lon + 360 * Math.round((firstLon - lon) / 360));
  }

  function graticule() {
    const Grid = L.GridLayer.extend({ createTile: () => L.DomUtil.create("div", "grid-square") });
    return new Grid({ tileSize: 128, maxZoom: 23 });
  }

  function corner(position, build) {
    const control = L.control({ position });
    control.onAdd = build;
    control.addTo(map);
  }

  function setUp({ zooms, outline }) {
    graticule().addTo(map);
    if (zooms) L.tileLayer("/basemap/{z}/{x}/{y}", { minZoom: zooms[0], maxNativeZoom: zooms[1], maxZoom: 23 }).addTo(map);
    map.createPane("mosaic").style.zIndex = 300;
    if (outline) {
      const style = { color: "#14202b", weight: 1.5, fill: false, interactive: false };
      const lines = L.geoJSON(outline, { style, pointToLayer: (_, at) => L.circleMarker(at, { radius: 3 }) }).addTo(map);
      map.fitBounds(lines.getBounds(), { animate: false });
    }
    L.control.scale({ imperial: false, maxWidth: 160 }).addTo(map);
    corner("topright", () => Object.assign(L.DomUtil.create("div", "north"), { textContent: "↑ N" }));
    corner("topleft", () => {
      const button = Object.assign(L.DomUtil.create("button", "follow"), { textContent: "Follow" });
      L.DomEvent.disableClickPropagation(button);
      button.onclick = () => { following = true; keepInView(true); };
      return button;
    });
    map.on("dragstart", () => (following = false));
    zones = L.layerGroup().addTo(map);
    footprints = L.polygon([], { color: "#14202b", weight: 2, fill: false, interactive: false }).addTo(map);
  }

  function sizeOf(bounds) {
    return map.project(bounds.getSouthEast()).subtract(map.project(bounds.getNorthWest()));
  }

  function keepInView(now) {
    const bounds = footprints.getBounds();
    if (!bounds.isValid() || !following) return;
    const several = footprints.getLatLngs().length > 1, outgrown = several && !map.getSize().contains(sizeOf(bounds));
    if (!placed || outgrown) map.fitBounds(bounds.pad(several ? 0.5 : 2), { animate: false });
    else if (now || !map.getBounds().pad(-0.05).contains(bounds)) map.panTo(bounds.getCenter(), { animate: false });
    placed = true;
  }

  function reset({ flights }) {
    flown?.remove();
    [flown, tiles, tracks, marks, following, placed] = [L.layerGroup().addTo(map), new Map(), new Map(), new Map(), true, false];
    firstLon = undefined;
    const options = { pane: "mosaic", maxNativeZoom: FINEST_ZOOM, maxZoom: 23, keepBuffer: 0 }, own = tiles;
    mosaic = L.tileLayer(`/tiles/${flights}/{z}/{x}/{y}.png`, options)
      .on("tileloadstart", ({ tile, coords }) => own.set(tile, coords))
      .on("tileunload tileabort", ({ tile }) => own.delete(tile));
  }

  function redraw(boxes) {
    const changed = boxes.map((box) => L.latLngBounds(box.map(near)));
    if (!placed) map.fitBounds(changed.reduce((all, box) => all.extend(box), L.latLngBounds([])), { animate: false });
    placed = true;
    if (!flown.hasLayer(mosaic)) return mosaic.addTo(flown);
    for (const [tile, { x, y, z }] of tiles) {
      const bounds = L.latLngBounds([0, 1].map((end) => map.unproject([256 * (x + end), 256 * (y + end)], z)));
      if (!changed.some((box) => box.intersects(bounds))) continue;
      // Leaflet would fade a reloaded tile in again, so the map would flicker.
      if (tile.classList.contains("leaflet-tile-loaded")) L.DomEvent.off(tile, "load");
      tile.src = `${tile.src.split("?")[0]}?${++redrawn}`;
    }
  }

  function drawTracks(points) {
    for (const [run, at, lat, lon] of points) {
      if (!tracks.has(run)) tracks.set(run, { points: [], line: L.polyline([], { color: "#fff", weight: 1.5, opacity: 0.8, interactive: false }).addTo(flown) });
      tracks.get(run).points[at] = near([lat, lon]);
    }
    for (const run of new Set(points.map(([run]) => run))) {
      const { points, line } = tracks.get(run), stretches = [];
      // A gap in the frames is a gap in the line, and so is a wild fix.
      points.forEach((point, at) => (points[at - 1]?.distanceTo(point) < WILD_FIX_M ? stretches.at(-1).push(point) : stretches.push([point])));
      line.setLatLngs(stretches);
    }
  }

  function forget(id) {
    if (marks.has(id)) flown.removeLayer(marks.get(id));
    marks.delete(id);
  }

  function drawIncident([id, state, geometry, centre, radius]) {
    forget(id);
    const style = { color: COLOURS[state] ?? "#ffd27f", weight: 2, fill: false, interactive: false };
    const label = L.divIcon({ className: `number ${state}`, html: String(id), iconSize: null });
    const parts = [
      L.geoJSON(geometry, { style, coordsToLatLng: ([lon, lat]) => near([lat, lon]) }),
      L.circle(near(centre), { ...style, radius, weight: 1, dashArray: "4" }),
      L.marker(near(centre), { icon: label }).on("click", () => emitEvent("incident", id)),
    ];
    marks.set(id, L.layerGroup(parts).addTo(flown));
  }

  function draw(element, news) {
    map = getElement(element).map;
    if (news.backdrop) setUp(news.backdrop);
    if (news.reset) reset(news.reset);
    if (news.footprints) { footprints.setLatLngs(news.footprints.all.map((corners) => [corners.map(near)])); keepInView(); }
    if (news.changed) redraw(news.changed);
    if (news.track) drawTracks(news.track);
    news.gone?.forEach(forget);
    news.incidents?.forEach(drawIncident);
    if (news.zones) {
      zones.clearLayers();
      for (const [lat, lon, radius] of news.zones.all) L.circle(near([lat, lon]), { radius, color: "#555", dashArray: "8", interactive: false }).addTo(zones);
    }
    if (news.centre) { following = false; map.panTo(near(news.centre)); }
  }

  // A browser keeps a page silent until it has been touched, and the page says so until then.
  const audio = new AudioContext();
  const showSilence = () => document.documentElement.classList.toggle("silent", audio.state !== "running");
  audio.onstatechange = showSilence;
  showSilence();
  for (const touch of ["click", "keydown"]) addEventListener(touch, () => audio.resume(), true);
  let beepedAt = 0;
  setInterval(() => {
    const due = document.querySelector('#alarm, #popup[aria-hidden="false"]');
    if (!due || audio.state !== "running" || Date.now() - beepedAt < 1500) return;
    beepedAt = Date.now();
    const tone = new OscillatorNode(audio, { type: "square", frequency: 880 });
    tone.frequency.setValueAtTime(660, audio.currentTime + 0.2);
    tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.4);
  }, 100);

  return { draw };
})();
