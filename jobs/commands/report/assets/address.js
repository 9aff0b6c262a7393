// The view lives in the address, as in #name=entity:Q1&q=gent&at=drift, so that reloading, Back and sharing work.
const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (changes) => `#${new URLSearchParams(changes)}`;

/** Change some settings of the view. Typing replaces the history's last entry; a choice adds one. */
function changeView(changes, { replace = false } = {}) {
  const settings = Object.entries({ ...currentView(), at: "", ...changes }).filter(([, value]) => value);
  const isNew = addressOf(settings) !== addressOf(currentView());
  history[isNew && !replace ? "pushState" : "replaceState"](null, "", addressOf(settings));
  dispatchEvent(new Event("viewchange"));
}

/** Follow a link such as #name=…, and keep the view's other settings. */
const follow = (link) => changeView(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));

addEventListener("hashchange", () => dispatchEvent(new Event("viewchange")));
