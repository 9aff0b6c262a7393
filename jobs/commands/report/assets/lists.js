// Filtering the lists, and moving through them with the keyboard.
const searchKey = (text) =>
  text.replace(/[’‘ʼ´`]/g, "'").normalize("NFKD").replace(/\p{M}/gu, "").replace(/ +/g, " ").trim().toLowerCase();

function filterList(table, view) {
  const wanted = searchKey(view[table.dataset.query] ?? "");
  const kind = view[table.dataset.kind];
  const rows = all("tbody tr", table);
  for (const row of rows) {
    row.searchKey ??= searchKey(row.dataset.search);
    row.hidden = !row.searchKey.includes(wanted) || Boolean(kind && row.dataset.kind !== kind);
  }
  table.nextElementSibling.hidden = rows.some((row) => !row.hidden);
}

const visibleLinks = (group) => all("a", group).filter((link) => !link.closest("[hidden]"));

/** A group of links is one tab stop: the preferred link, or else the first. */
function setTabStop(group, preferred) {
  const links = visibleLinks(group);
  const stop = links.includes(preferred) ? preferred : links[0];
  for (const link of all("a", group)) link.tabIndex = link === stop ? 0 : -1;
  return stop;
}

function moveWithArrows(group) {
  setTabStop(group);
  group.addEventListener("keydown", (event) => {
    const links = visibleLinks(group);
    const at = links.indexOf(event.target);
    const [before, after, last] = [at - 1, at + 1, links.length - 1];
    const targets = { ArrowDown: after, ArrowRight: after, ArrowUp: before, ArrowLeft: before, Home: 0, End: last };
    if (at < 0 || event.altKey || !(event.key in targets)) return;
    event.preventDefault();
    const next = links[targets[event.key]];
    if (next) setTabStop(group, next).focus();
  });
}

/** Scroll a row's list, and not the page, if the row is out of sight. */
function revealInList(row) {
  const box = row.closest(".scroll");
  const offset = row.offsetTop - box.scrollTop;
  if (offset < 0 || offset > box.clientHeight) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}
