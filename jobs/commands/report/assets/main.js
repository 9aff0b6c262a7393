// Controls change the address, and the page follows the address.
const data = JSON.parse(byId("data").textContent);
const listed = new Map(data.names.map((name) => [name.key, name]));
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function showView() {
  const view = currentView();
  const name = listed.get(view.name);
  for (const control of all("[data-setting]")) {
    const value = view[control.dataset.setting] ?? "";
    if (control.value !== value) control.value = value;
  }
  for (const table of all("table[data-query]")) filterList(table, view);
  const query = shellQuoted(view.q || "NAME");
  byId("search-command").textContent = `yearmark search --annotations FOLDER --partial --name=${query}`;
  markChosenRow(view.name);
  showProfile(name, listed);
  if (data.periods.length) showTimeline(data.periods, name, view.measure);
  if (view.at) goTo(byId(view.at));
}

function markChosenRow(key) {
  const rows = all("#name-list tbody tr");
  const chosen = rows.find((row) => row.dataset.key === key);
  for (const row of rows) row.ariaCurrent = row === chosen ? "true" : null;
  setTabStop(byId("name-list"), chosen?.querySelector("a"));
  if (chosen && !chosen.hidden) revealInList(chosen);
}

function goTo(part) {
  part?.scrollIntoView();
  part?.focus({ preventScroll: true });
}

function onClick(event) {
  const link = event.target.closest("a[href^='#']") ?? event.target.closest("#name-list tr")?.querySelector("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isInList = byId("name-list").contains(link);
  follow(link);
  const top = byId("profile").getBoundingClientRect().top;
  const isInSight = top >= 0 && top < innerHeight / 2;
  if (!currentView().at && !(isInList && isInSight)) goTo(byId("profile"));
}

for (const control of all("[data-setting]")) {
  const replace = control.type === "search";
  control.addEventListener("input", () => changeView({ [control.dataset.setting]: control.value }, { replace }));
}
all("#name-list, #doubtful, #samples").forEach(moveWithArrows);
addEventListener("click", onClick);
addEventListener("viewchange", showView);
showView();
