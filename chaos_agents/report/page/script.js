"use strict";
// The address holds what is shown: #task-12, #tasks?step=outage&outcome=wrong, or a weak point's id.
const dialog = document.querySelector("dialog");
const filters = document.querySelector("#filters");
const rows = [...document.querySelectorAll("#tasks tbody tr")];
const storyOf = (task) => document.getElementById(`story-${task}`);

function filter() {
  const { outcome, step, fault, text } = Object.fromEntries(new FormData(filters));
  const sought = text.trim().toLowerCase();
  const number = sought.match(/^(?:task |#)?0*(\d{1,9})$/)?.[1];
  const named = rows.find((row) => row.dataset.task === number);
  for (const row of rows) {
    const told = () => storyOf(row.dataset.task).content.textContent.toLowerCase();
    const fits =
      (!outcome || row.dataset.outcome === outcome) &&
      (!step || row.dataset.step === step) &&
      (!fault || row.dataset.faults.split(" ").includes(fault)) &&
      (!sought || told().includes(sought));
    row.hidden = !fits && row !== named;
  }
  rows[0].parentNode.append(...new Set([named ?? rows[0], ...rows]));
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").textContent = shown;
  document.querySelector("#no-match").hidden = shown > 0;
  document.querySelector("#absent").replaceChildren(...(number && !named ? [absence(number)] : []));
}

function absence(task) {
  const { first, last } = dialog.dataset;
  const exists = Number(first) <= task && task <= Number(last);
  const words = document.getElementById(exists ? "left-out" : "no-such-task").content.cloneNode(true);
  for (const place of words.querySelectorAll("[data-number]")) place.textContent = task;
  return words;
}

// How many entries of the browser's history the open stories take up. It is 0 where the page opened on one.
let depth = 0;

function openTask(task, isFirst) {
  depth = history.state?.depth ?? (isFirst || (dialog.open && !depth) ? 0 : depth + 1);
  history.replaceState({ depth }, "");
  dialog.querySelector("article").replaceChildren(storyOf(task)?.content.cloneNode(true) ?? absence(task));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function follow(isFirst) {
  const [place, query] = location.hash.slice(1).split("?");
  const task = place.match(/^task-(\d+)$/)?.[1];
  if (task) return openTask(task, isFirst);
  const wasOpen = dialog.open;
  depth = 0;
  dialog.close();
  const target = document.getElementById(place);
  if (target?.matches("details")) target.open = true;
  if (filters && place === "tasks") {
    const chosen = new URLSearchParams(query);
    for (const field of filters.elements) field.value = chosen.get(field.name) ?? "";
    filter();
    if (!wasOpen && !history.state) target.scrollIntoView();
  }
}

// Closing leaves the history as it was before the story, so that Back goes where it went before.
dialog.addEventListener("close", () => {
  if (dialog.open || !location.hash.startsWith("#task-")) return;
  if (depth) history.go(-depth);
  else history.replaceState(null, "", "#");
  depth = 0;
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

// The second click of a double click would land on whatever the first has opened or uncovered.
let wasOpenAtFirstClick = false;
function ignoreSecondClick(event) {
  if (event.detail < 2) wasOpenAtFirstClick = dialog.open;
  else if (wasOpenAtFirstClick !== dialog.open) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const kind of ["mousedown", "click"]) addEventListener(kind, ignoreSecondClick, true);

filters?.addEventListener("input", () => {
  filter();
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value)).toString();
  history.replaceState({}, "", query ? `#tasks?${query}` : "#tasks");
});
filters?.addEventListener("submit", (event) => {
  event.preventDefault();
  document.querySelector("#tasks tbody tr:not([hidden]) a")?.click();
});
document.querySelector("#tasks tbody")?.addEventListener("click", (event) => {
  const row = event.target.closest("tr");
  if (row && !event.target.closest("a") && getSelection().isCollapsed) location.hash = `task-${row.dataset.task}`;
});

// Phones draw no scroll bar, so whatever is wider than its box says so.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("overflows", target.scrollWidth > target.clientWidth + 1);
});
for (const box of document.querySelectorAll(".scroll")) widths.observe(box);

addEventListener("hashchange", () => follow(false));
follow(true);
