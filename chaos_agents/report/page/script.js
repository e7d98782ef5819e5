"use strict";
const dialog = document.querySelector("dialog");
const filters = document.querySelector("#filters");

function filter() {
  const { outcome, step, text } = Object.fromEntries(new FormData(filters));
  const sought = text.trim().toLowerCase();
  let shown = 0;
  for (const row of document.querySelectorAll("#tasks tbody tr")) {
    const story = () => document.getElementById(`story-${row.dataset.task}`).content.textContent;
    row.hidden = Boolean(
      (outcome && row.dataset.outcome !== outcome) ||
        (step && row.dataset.step !== step) ||
        (sought && !story().toLowerCase().includes(sought)),
    );
    shown += !row.hidden;
  }
  document.querySelector("#shown").textContent = shown;
}

function openTask() {
  const story = document.getElementById(location.hash.replace(/^#task-/, "story-"));
  if (!story) return dialog.close();
  dialog.querySelector("article").replaceChildren(story.content.cloneNode(true));
  dialog.showModal();
  dialog.scrollTop = 0;
}

filters?.addEventListener("input", filter);
filters?.addEventListener("submit", (event) => event.preventDefault());
document.querySelector("#tasks tbody")?.addEventListener("click", (event) => {
  if (getSelection().isCollapsed) location.hash = `task-${event.target.closest("tr").dataset.task}`;
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
// Or the same link could not open the task again.
dialog.addEventListener("close", () => {
  if (!dialog.open && location.hash.startsWith("#task-")) history.replaceState(null, "", "#");
});
addEventListener("hashchange", openTask);
if (location.hash) openTask();
