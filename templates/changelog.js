const filter = document.getElementById("filter");
const groups = [...document.querySelectorAll("details")].map((details) => {
  const heading = details.querySelector("b").textContent;
  const entries = [...details.querySelectorAll("li")].map((item) => ({
    item,
    text: `${heading} ${item.textContent}`.toLowerCase(),
  }));
  return { details, entries, openAtFirst: details.open };
});

function applyFilter() {
  // A full commit id finds the short one that the page shows.
  const typed = filter.value.toLowerCase().replace(/\b([0-9a-f]{10})[0-9a-f]+\b/g, "$1");
  const words = typed.split(/\s+/).filter(Boolean);
  let changes = 0;
  for (const { details, entries, openAtFirst } of groups) {
    let found = 0;
    for (const { item, text } of entries) {
      item.hidden = !words.every((word) => text.includes(word));
      if (!item.hidden) found += 1;
    }
    details.hidden = found === 0;
    details.open = words.length > 0 || openAtFirst;
    if (details.classList.contains("area")) changes += found;
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = words.length > 0 && !section.querySelector("details:not([hidden])");
  }
  const count = changes === 1 ? "1 change matches" : `${changes.toLocaleString("en")} changes match`;
  document.getElementById("matches").value = words.length ? count : "";
}

filter.addEventListener("input", applyFilter);
for (const bar of document.querySelectorAll(".chart a")) {
  bar.addEventListener("click", () => {
    filter.value = "";
    applyFilter();
    document.querySelector(bar.hash).open = true;
  });
}
