// Mentions over time, as a chart and as a table of the same figures.
const MAX_AXIS_LABELS = 5;

function showTimeline(periods, name, measure) {
  const rows = periods.map((period) => {
    const count = name ? (name.counts[period.label] ?? 0) : period.mentions;
    return { label: period.label, count, rate: (1e6 * count) / Math.max(1, period.tokens) };
  });
  byId("timeline").tBodies[0].replaceChildren(...rows.map(timelineRow));
  const values = rows.map((row) => (measure === "count" ? row.count : row.rate));
  const decimals = measure === "count" ? 0 : 1;
  const highest = Math.max(...values);
  const step = Math.ceil(rows.length / MAX_AXIS_LABELS);
  const bars = rows.map((row, index) => {
    const bar = element("div", { title: `${row.label}: ${formatted(values[index], decimals)}` });
    bar.style.height = `${highest && (100 * values[index]) / highest}%`;
    if (index % step === 0) bar.dataset.label = row.label;
    return bar;
  });
  byId("chart").dataset.highest = formatted(highest, decimals);
  byId("chart").replaceChildren(...bars);
}

function timelineRow({ label, count, rate }) {
  const figures = [formatted(count), formatted(rate, 1)].map((text) => element("td", { className: "number" }, text));
  return element("tr", {}, element("th", { scope: "row" }, label), ...figures);
}
