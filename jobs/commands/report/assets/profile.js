// The chosen name: what it is, the names that appear with it, and passages that mention it.
function showProfile(name, listed) {
  byId("chosen").textContent = name ? name.label : "All names";
  byId("about").replaceChildren(...(name ? facts(name) : ["Choose a name for its timeline, companions and passages."]));
  byId("reset").hidden = byId("of-name").hidden = !name;
  if (!name) return;
  const companions = name.companions.map((each) => companion(each, listed.has(each.key)));
  byId("companions").replaceChildren(...orNote(companions, "li", "No name more often than chance would have it."));
  byId("passages").replaceChildren(...orNote(name.passages.map(passage), "p", "Its texts are not in the archive."));
}

const orNote = (items, tag, note) => (items.length ? items : [element(tag, { className: "empty", lang: "en" }, note)]);

function facts(name) {
  const undated = name.undated ? `, ${formatted(name.undated)} of them undated,` : "";
  const kind = [name.type, name.entity ? `entity ${name.entity}` : "no link", name.about].filter(Boolean).join(" · ");
  const size = `${counted(name.mentions, "mention")}${undated} in ${counted(name.documents, "document")}`;
  return [kind, element("br"), `${size}, as ${name.spellings.join(" · ")}`];
}

function companion({ key, label, together }, isListed) {
  const shown = isListed ? element("a", { href: addressOf({ name: key }) }, label) : label;
  return element("li", {}, shown, " ", element("small", { title: "Mentions nearby" }, formatted(together)));
}

function passage({ date, id, score, linkScore, parts: [before, mention, after] }) {
  const scores = `score ${score.toFixed(2)}${linkScore === null ? "" : `, link ${linkScore.toFixed(2)}`}`;
  const source = element("small", { lang: "en" }, [date ?? "Undated", id, scores].join(" · "));
  return element("p", { className: "quote" }, source, element("br"), before, element("mark", {}, mention), after);
}
