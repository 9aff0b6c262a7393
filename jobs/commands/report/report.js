"use strict";
// Plotly reads markup in its labels, so it is given numbers only; names reach the page through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const years = data.years.map((row) => row.year);
const byId = (id) => document.getElementById(id);

function plot(element, trace, yaxis) {
  const span = years[years.length - 1] - years[0];
  const layout = {
    margin: { l: 10, r: 10, t: 10, b: 30 },
    font: { family: "system-ui, sans-serif", color: "#5b6776" },
    xaxis: { tickformat: "d", dtick: span < 8 ? 1 : undefined, showgrid: false, fixedrange: true },
    yaxis: { automargin: true, fixedrange: true, ...yaxis },
  };
  const traces = [{ x: years, marker: { color: "#1f5fa8" }, hovertemplate: "%{x}: %{y}<extra></extra>", ...trace }];
  Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
}

function choose(number) {
  const name = data.names[number];
  byId("chosen").textContent = name ? name.name : "all names";
  byId("about").textContent = name ? name.about || "\u00a0" : "Choose a name to see its timeline.";
  byId("reset").hidden = !name;
  document.querySelector("tr.chosen")?.classList.remove("chosen");
  byId(`name-${number}`)?.classList.add("chosen");
  if (years.length) {
    const y = data.years.map((row) => (name ? (name.years[row.year] ?? 0) : row.mentions));
    plot(byId("timeline"), { type: "bar", y }, { tickformat: ",d", dtick: Math.max(...y) < 8 ? 1 : undefined });
  }
}

const searchKey = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

for (const input of document.querySelectorAll("input[data-filters]")) {
  const table = byId(input.dataset.filters);
  const rows = [...table.tBodies[0].rows];
  input.addEventListener("input", () => {
    const wanted = searchKey(input.value.trim());
    for (const row of rows) row.hidden = !searchKey(row.textContent).includes(wanted);
    table.nextElementSibling.hidden = rows.some((row) => !row.hidden);
  });
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-row], #reset");
  if (target) {
    event.preventDefault();
    choose(target.dataset.row);
    byId("top-names").scrollIntoView({ block: "nearest" });
  }
});

for (const element of document.querySelectorAll("[data-signal]")) {
  const y = data.years.map((row) => row[element.dataset.signal]);
  const rangemode = element.dataset.signal === "confidence" ? "normal" : "tozero";
  plot(element, { mode: "lines+markers", y }, { tickformat: ".1%", rangemode });
}
choose();
