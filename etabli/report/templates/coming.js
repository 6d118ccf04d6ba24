// Draws the history and the forecast of the series that the reader picks.
(async () => {
  const part = (name) => document.getElementById(`coming-${name}`);
  const bytes = Uint8Array.from(atob(part("data").textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const { series, times } = await new Response(stream).json();
  const format = (value) => value === null ? "–" : value.toLocaleString("en", { maximumSignificantDigits: 15 });
  const FALLBACKS = {
    similar_series: "This series has no history, so it is forecast from similar series.",
    last_season: "The model can't forecast this series, so its last season is repeated.",
    last_value: "The model can't forecast this series, so its last value is repeated.",
    sum: "This total is the sum of the forecasts of its series.",
  };

  function addShape(tag, attributes, text = "") {
    const shape = part("chart").appendChild(document.createElementNS(part("chart").namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
  }

  function fillTable(body, rows) {
    body.replaceChildren();
    for (const [time, ...values] of rows) {
      const row = body.insertRow();
      row.insertCell().textContent = time;
      for (const value of values) Object.assign(row.insertCell(), { className: "number", textContent: format(value) });
    }
  }

  // Returns round numbers that enclose the values, about four steps apart.
  function chooseTicks(values) {
    const low = Math.min(...values), high = Math.max(...values), range = high - low || Math.abs(high) || 1;
    const power = 10 ** Math.floor(Math.log10(range / 4));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= range / 5);
    const first = Math.floor(low / step), count = Math.max(Math.ceil(high / step) - first, 1);
    return Array.from({ length: count + 1 }, (_, n) => Number(((first + n) * step).toPrecision(12)));
  }

  function drawChart(chosen, labels) {
    const chart = part("chart"), past = chosen.history.length;
    const ticks = chooseTicks([...chosen.history, ...chosen.lower, ...chosen.upper].filter((value) => value !== null));
    const left = 14 + 7 * Math.max(...ticks.map((tick) => format(tick).length)), right = Math.max(chart.clientWidth, 240) - 8;
    const x = (place) => left + ((right - left) * (place + 0.5)) / labels.length;
    const y = (value) => 272 - (262 * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
    const trace = (values, start) => values.map((value, n) =>
      value === null ? "" : `${n && values[n - 1] !== null ? "L" : "M"}${x(start + n)},${y(value)}l0,0`).join("");
    chart.replaceChildren();
    chart.setAttribute("aria-label", `The history and the forecast of ${chosen.name}`);
    for (const tick of ticks) {
      addShape("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), class: "grid" });
      addShape("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick));
    }
    const every = Math.ceil((labels.length * (24 + 7 * labels[0].length)) / (right - left));
    for (let place = past % every; place < labels.length; place += every) {
      const half = 3.5 * labels[place].length;
      if (x(place) < half || x(place) + half > right + 8) continue;
      addShape("line", { x1: x(place), x2: x(place), y1: 272, y2: 278, class: "origin" });
      addShape("text", { x: x(place), y: 292, "text-anchor": "middle" }, labels[place]);
    }
    const edge = (values) => values.flatMap((value, n) => [-0.5, 0.5].map((side) => `${x(past + n + side)},${y(value)}`));
    addShape("polygon", { points: [...edge(chosen.upper), ...edge(chosen.lower).reverse()].join(" "), class: "band" });
    addShape("line", { x1: x(past - 0.5), x2: x(past - 0.5), y1: 4, y2: 272, class: "origin" });
    addShape("path", { d: trace(chosen.history, 0), class: "history" });
    addShape("path", { d: trace(chosen.prediction, past), class: "forecast" });
    if (chosen.prediction.length < 15) {
      chosen.prediction.forEach((value, n) => addShape("circle", { cx: x(past + n), cy: y(value), r: 3 }));
    }
  }

  function show() {
    const chosen = series[part("series").value];
    if (!chosen) {
      for (const name of ["chart", "numbers", "history"]) part(name).replaceChildren();
      part("method").textContent = "No series matches the search.";
      return;
    }
    const labels = times[chosen.times], past = chosen.history.length;
    drawChart(chosen, labels);
    part("method").textContent = `${chosen.name}: ${Object.hasOwn(FALLBACKS, chosen.method) ? FALLBACKS[chosen.method] : `forecast by ${chosen.method}.`}`;
    fillTable(part("numbers"), chosen.prediction.map((value, n) => [labels[past + n], value, chosen.lower[n], chosen.upper[n]]));
    fillTable(part("history"), chosen.history.map((value, n) => [labels[n], value]).reverse());
  }

  function listMatches() {
    const wanted = part("search").value.trim().toLowerCase(), options = document.createDocumentFragment();
    series.forEach(({ name }, number) => {
      if (name.toLowerCase().includes(wanted)) options.append(new Option(name, number, false, name.toLowerCase() === wanted));
    });
    part("series").replaceChildren(options);
    show();
  }

  part("search").addEventListener("input", listMatches);
  part("series").addEventListener("change", show);
  addEventListener("resize", show);
  listMatches();
})();
