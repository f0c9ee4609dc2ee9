// The starting points of a transformation, and the preview beside both editors.
"use strict";

// Starting points

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-starts]");
  if (!button) return;
  const source = document.getElementById(button.dataset.starts);
  source.focus();
  source.select();
  // Put in as if typed, so that Undo brings back what was there.
  if (!document.execCommand("insertText", false, button.dataset.code)) source.value = button.dataset.code;
  source.setSelectionRange(0, 0);
  source.dispatchEvent(new Event("input", { bubbles: true }));
  for (const advice of all("[data-advice]")) advice.hidden = advice.dataset.advice !== button.value;
});

// The preview

function preparePreview(region) {
  const form = document.querySelector("form.form");
  const sample = document.getElementById("sample");
  let [latest, timer, asking] = [0, null, Promise.resolve()];

  async function ask(turn) {
    if (turn !== latest) return;
    let page = null;
    // A row that is unclear is left out of the filter, so a result would not be about what the page shows.
    if (form.matches(":valid") && (await renewToken(form))) {
      const body = new URLSearchParams([...new FormData(form), ...new FormData(sample)]);
      const answer = await fetch(region.dataset.preview, { method: "POST", body, redirect: "error", headers: { "HX-Request": "true" } }).catch(() => null);
      page = answer?.ok ? await answer.text().catch(() => null) : null;
      if (page === null) showTrouble("unreachable");
    }
    if (turn !== latest) return;
    // An earlier result must not stand for text that was never tried.
    region.innerHTML = page ?? "";
    region.ariaBusy = "false";
  }

  function askSoon() {
    const turn = ++latest;
    region.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(() => (asking = asking.then(() => ask(turn))), 300);
  }

  for (const each of [form, sample]) each.addEventListener("input", askSoon);
  sample.addEventListener("submit", (event) => event.preventDefault());
  askSoon();
}

document.addEventListener("replaced", () => all("[data-preview]").forEach(preparePreview));
all("[data-preview]").forEach(preparePreview);
