// Every page works without this file. It adds the viewer's time zone, copying, and finer control of refreshing.
"use strict";

// Arabic pages use the same digits as their ids and status codes. English follows the viewer's region.
const language = document.documentElement.lang;
const locale = language === "ar" ? "ar-u-nu-latn" : (navigator.languages.find((tag) => tag.startsWith("en")) ?? "en");

const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "numeric", minute: "2-digit" };
const formats = {
  day: new Intl.DateTimeFormat(locale, DAY),
  clock: new Intl.DateTimeFormat(locale, CLOCK),
  minute: new Intl.DateTimeFormat(locale, { year: "numeric", ...DAY, ...CLOCK }),
  full: new Intl.DateTimeFormat(locale, { ...DAY, ...CLOCK, second: "2-digit" }),
  withZone: new Intl.DateTimeFormat(locale, { dateStyle: "full", timeStyle: "long" }),
};
const relativeFormat = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

function relative(moment) {
  const seconds = (moment - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? UNITS.at(-1);
  return relativeFormat.format(Math.round(seconds / length), unit);
}

function showTimes(selector = "time") {
  for (const element of document.querySelectorAll(selector)) {
    const moment = new Date(element.dateTime);
    const style = element.dataset.style;
    const text = style === "relative" ? relative(moment) : formats[style].format(moment);
    if (element.textContent !== text) element.textContent = text;
    element.title = formats.withZone.format(moment);
  }
}
showTimes();
document.addEventListener("htmx:afterSwap", () => showTimes());
setInterval(() => showTimes("time[data-style=relative]"), 1000);

for (const title of document.querySelectorAll("title[data-at]")) {
  title.prepend(`${formats.minute.format(new Date(title.dataset.at))}\n`);
}

// The URL holds UTC, so that a link means the same to everyone. The fields show the viewer's zone.
for (const form of document.querySelectorAll("form[data-filters]")) {
  const timeFields = form.querySelectorAll("input[type=datetime-local]");
  for (const field of timeFields) {
    const given = field.getAttribute("value");
    const moment = new Date(/T[\d:.]+$/.test(given) ? `${given}Z` : given);
    if (!isNaN(moment)) field.value = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  form.addEventListener("formdata", ({ formData }) => {
    for (const field of timeFields) {
      const moment = new Date(field.value);
      if (!isNaN(moment)) formData.set(field.name, moment.toISOString().replace(".000", ""));
    }
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // There is no clipboard API on plain HTTP.
    getSelection().selectAllChildren(source);
    if (!document.execCommand("copy")) return;
  }
  const label = button.querySelector("span");
  button.dataset.label ??= label.textContent;
  label.textContent = button.dataset.copied;
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
});

for (const box of document.querySelectorAll("[data-narrows]")) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const row of document.getElementById(box.dataset.narrows).children) {
      row.hidden = !row.textContent.toLowerCase().includes(wanted);
    }
  });
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const region = event.detail.elt;
  if (region.id !== "live") return;
  const selection = getSelection();
  const isBeingRead = !selection.isCollapsed && region.contains(selection.anchorNode);
  if (document.hidden || isBeingRead || document.getElementById("stay-live")?.checked === false) event.preventDefault();
});

// A second click would make a second endpoint or key, or rotate twice and lose the first new secret unseen.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.classList.contains("sent")) event.preventDefault();
  form.classList.add("sent");
  setTimeout(() => form.classList.remove("sent"), 5000);
});

// So that reloading a page that shows a secret once does not post its form again.
if (document.body.dataset.here) history.replaceState(null, "", document.body.dataset.here);

document.querySelector("[aria-invalid]")?.focus();
