// The view lives in the address, as #q=WORDS&area=NAME&open=COMMIT, so a link brings it back.
const [filter, area, clear, matches, highlights] = ["filter", "area", "clear", "matches", "highlights"]
  .map((id) => document.getElementById(id));
const firstArea = area.value;
const bars = [...document.querySelectorAll(".chart a")];
const groups = [...document.querySelectorAll("#changes > details")].map((details) => {
  const count = details.querySelector("small");
  const entries = [...details.querySelectorAll("li")].map((item) => {
    const commits = item.dataset.commits.trim().split(" ");
    return { item, commits, id: commits[0].slice(0, 12), box: item.querySelector("details") };
  });
  const noun = { area: "change", routine: "routine group", muted: "muted area" }[details.className];
  return { details, entries, noun, count, total: count.textContent, openAtFirst: details.open };
});
const entries = groups.flatMap((group) => group.entries);

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function nameOf(bar) {
  return document.querySelector(bar.hash).dataset.name;
}

function textOf(entry, group) {
  if (entry.text === undefined) {
    // Without the page's own words and the commit ids, in which "file" or "add" would be found.
    const copy = entry.item.cloneNode(true);
    for (const own of copy.querySelectorAll("h3, .commits, blockquote small")) own.remove();
    const text = `${group.details.querySelector("b").textContent} ${copy.textContent}`;
    entry.text = text.replace(entry.id.slice(0, 10), "").toLowerCase();
  }
  return entry.text;
}

function hasWord(entry, group, word) {
  const isCommit = word.length >= 7 && entry.commits.some((commit) => commit.startsWith(word));
  return isCommit || textOf(entry, group).includes(word);
}

function isInArea(entry, group) {
  if (area.value === "*") return "asked" in entry.item.dataset;
  return !area.value || area.value === group.details.dataset.name;
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFiltered = words.length > 0 || area.value !== "";
  const totals = { change: 0 };
  for (const group of groups) {
    let found = 0;
    for (const entry of group.entries) {
      const isShown = isInArea(entry, group) && words.every((word) => hasWord(entry, group, word));
      entry.item.hidden = !isShown;
      if (isShown) found += 1;
    }
    group.details.hidden = isFiltered && found === 0;
    group.details.open = isFiltered || group.openAtFirst;
    const part = `${found.toLocaleString("en")} of ${counted(group.entries.length, group.noun)}`;
    group.count.textContent = isFiltered ? part : group.total;
    if (found) totals[group.noun] = (totals[group.noun] ?? 0) + found;
  }
  // Each entry is labelled with its highlights, so a filtered page lists it only once.
  if (highlights) highlights.hidden = isFiltered;
  document.body.classList.toggle("filtered", isFiltered);
  clear.hidden = !isFiltered;
  for (const bar of bars) bar.ariaCurrent = nameOf(bar) === area.value ? "true" : null;
  const shown = Object.entries(totals).filter(([, count]) => count);
  const parts = shown.map(([noun, count]) => counted(count, noun)).join(" and ") || "0 changes";
  const verb = shown.length === 1 && shown[0][1] === 1 ? "matches" : "match";
  matches.value = isFiltered ? `${parts} ${verb}` : "";
}

function writeAddress() {
  const view = new URLSearchParams();
  if (filter.value) view.set("q", filter.value);
  if (area.value !== firstArea) view.set("area", area.value);
  for (const { item, box, id } of entries) {
    if (box?.open && !item.hidden) view.append("open", id);
  }
  const hash = view.toString() && `#${view}`;
  if (hash !== location.hash) history.replaceState(null, "", hash || location.href.split("#")[0]);
}

function readAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  filter.value = view.get("q") ?? "";
  area.value = view.get("area") ?? firstArea;
  if (area.selectedIndex < 0) area.value = "";
  applyFilter();
  const wanted = view.getAll("open").filter(Boolean);
  const opened = entries.filter(({ id }) => wanted.some((commit) => id.startsWith(commit.slice(0, 12))));
  for (const { box } of entries) if (box) box.open = false;
  for (const { item, box } of opened) {
    item.parentElement.closest("details").open = true;
    if (box) box.open = true;
  }
  opened[0]?.item.scrollIntoView();
  opened[0]?.box?.firstElementChild.focus({ preventScroll: true });
}

function show(words, name) {
  filter.value = words;
  area.value = name;
  applyFilter();
  writeAddress();
}

filter.addEventListener("input", () => show(filter.value, area.value));
area.addEventListener("change", () => show(filter.value, area.value));
clear.addEventListener("click", () => {
  show("", "");
  filter.focus();
});
for (const bar of bars) {
  bar.addEventListener("click", (event) => {
    event.preventDefault();
    show(filter.value, nameOf(bar));
    area.focus();
    area.scrollIntoView();
  });
}
// A toggle does not bubble, so it is caught on its way down.
document.getElementById("changes").addEventListener("toggle", ({ target }) => {
  if (target.parentElement.tagName === "LI") writeAddress();
}, true);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    filter.select();
    filter.focus();
  }
});
window.addEventListener("hashchange", readAddress);
readAddress();
