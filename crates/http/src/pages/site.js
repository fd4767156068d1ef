// What a server cannot do: see a link's fragment, and hear keys. Every page also works without it.

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];

/** Opens the step that the address names, and asks for its page if this is another. */
function showStep() {
  const asked = new URLSearchParams(location.search).get("step");
  const step = location.hash.match(/^#step-([1-9]\d*)$/)?.[1] ?? (location.hash.length > 1 ? null : asked);
  if (!step || !document.getElementById("steps")) return;
  const target = document.getElementById(`step-${step}`);
  // A row that was sent without its details has the id too, but not on a `.whole`.
  const row = target?.closest(".whole")?.closest("details");
  if (!row && asked !== step) location.replace(`?step=${step}#step-${step}`);
  else if (!location.hash) location.replace(`#step-${step}`);
  if (!row || !target) return;
  row.open = true;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/**
 * The list is one stop for Tab, and arrows move within it.
 * @param {KeyboardEvent} event
 */
function moveInList(event) {
  const focused = /** @type {HTMLElement} */ (event.target);
  const row = focused.closest(".row");
  if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Tab") {
    const stops = [...row.querySelectorAll("summary, [open] > .whole a")];
    if (focused !== stops.at(event.shiftKey ? 0 : -1)) return;
    all(event.shiftKey ? ".list .skip" : "#after-steps")[0].focus({ preventScroll: true });
    return;
  }
  const lines = all(".row > summary");
  const at = lines.findIndex((line) => row.contains(line));
  /** @type {Record<string, number>} */
  const moves = { ArrowDown: at + 1, j: at + 1, ArrowUp: at - 1, k: at - 1, Home: 0, End: lines.length - 1 };
  if (!(event.key in moves)) return;
  event.preventDefault();
  lines[moves[event.key]]?.focus();
}

document.addEventListener("keydown", moveInList);
addEventListener("hashchange", showStep);
showStep();

document.addEventListener("submit", ({ target }) => {
  // A redirect keeps the fragment, so a link to a step outlives signing in.
  if (target instanceof HTMLFormElement && target.id === "sign-in") target.action = `/sign-in${location.hash}`;
});

// A search's address is for passing on, so it has no blank fields.
all("form.search")[0]?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

// A page that the browser has kept must not come back after signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
