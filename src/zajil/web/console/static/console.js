// Every page works without this file. It adds the viewer's time zone, copying and finer control of refreshing,
// and keeps what is on a page through a change of language or theme, or the end of a session.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Times

const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "numeric", minute: "2-digit" };
const STYLES = {
  day: DAY,
  clock: CLOCK,
  minute: { year: "numeric", ...DAY, ...CLOCK },
  full: { ...DAY, ...CLOCK, second: "2-digit" },
  fullWithYear: { year: "numeric", ...DAY, ...CLOCK, second: "2-digit" },
  withZone: { dateStyle: "full", timeStyle: "long" },
};
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const formats = {};

// Arabic pages use the same digits as their ids and status codes. English follows the viewer's region.
const locale = () => (root.lang === "ar" ? "ar-u-nu-latn" : (navigator.languages.find((tag) => tag.startsWith("en")) ?? "en"));

// A chart is labelled in the zone that it was cut in.
function written(moment, style, element) {
  const timeZone = element.closest("[data-zone]")?.dataset.zone;
  const format = (formats[[root.lang, style, timeZone]] ??= new Intl.DateTimeFormat(locale(), { ...STYLES[style], timeZone }));
  return format.format(moment);
}

function relative(moment) {
  const seconds = (moment - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? UNITS.at(-1);
  const format = (formats[root.lang] ??= new Intl.RelativeTimeFormat(locale(), { numeric: "auto" }));
  return format.format(Math.round(seconds / length), unit);
}

function showTimes(selector = "time") {
  for (const element of all(selector)) {
    const moment = new Date(element.dateTime);
    let style = element.dataset.style;
    if (style === "full" && moment.getFullYear() !== new Date().getFullYear()) style = "fullWithYear";
    const text = style === "relative" ? relative(moment) : written(moment, style, element);
    if (element.textContent !== text) element.textContent = text;
    element.title = written(moment, "withZone", element);
  }
}
document.addEventListener("htmx:afterSwap", () => showTimes());
setInterval(() => showTimes("time[data-style=relative]"), 1000);

// The server cuts days in the viewer's zone, so a chart that was drawn before it knew the zone is asked for again.
async function tellZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { root: start, knownZone } = document.body.dataset;
  if (!start || knownZone === zone) return;
  const chart = document.querySelector("[data-zone]");
  const told = `${start}preferences?${new URLSearchParams({ zone, next: "/session" })}`;
  const answer = await fetch(told, { keepalive: true }).catch(() => null);
  if (chart && !isLeaving && answer?.headers.get("Zajil-Zone") === zone) location.reload();
}
// A reload would call off a navigation that has begun.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));

// The URL holds UTC, so that a link means the same to everyone. The fields show the viewer's zone.
function prepareFilters(form) {
  const timeFields = all("input[type=datetime-local]", form);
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

// Copying and picking

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  // There is no clipboard API on plain HTTP, and a frame may use it only if the page around it says so.
  if (!(await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false))) {
    getSelection().selectAllChildren(source);
    if (!document.execCommand("copy")) return;
  }
  const label = button.querySelector("span");
  button.dataset.label ??= label.textContent;
  label.textContent = button.dataset.copied;
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
});

function prepareNarrowing(box) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const row of document.getElementById(box.dataset.narrows).children) {
      row.hidden = !row.textContent.toLowerCase().includes(wanted);
    }
  });
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

// Refreshing

function showTrouble(id) {
  for (const note of all(".trouble")) note.hidden = note.id !== id;
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const { elt: region, target } = event.detail;
  // The last result must not stand for a request that never gets an answer.
  if (target.id === "test-result") target.replaceChildren();
  if (region.id !== "live") return;
  const selection = getSelection();
  const isBeingRead = !selection.isCollapsed && region.contains(selection.anchorNode);
  if (document.hidden || isBeingRead || document.getElementById("stay-live")?.checked === false) event.preventDefault();
});
document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => showTrouble(xhr.status && xhr.status < 500 ? null : "unreachable"));

let openedBeforeSwap = [];
document.addEventListener("htmx:beforeSwap", () => (openedBeforeSwap = all("details[id]").map(({ id, open }) => [id, open])));
document.addEventListener("htmx:afterSwap", () => {
  for (const [id, open] of openedBeforeSwap) document.getElementById(id)?.toggleAttribute("open", open);
});

// Sending a form

// A link followed in another tab replaces this page's session, so a form takes the token of the present one.
// Returns whether there is one, and says so on the page where there is none.
async function renewToken(form) {
  const answer = await fetch(`${document.body.dataset.root}session`, { signal: AbortSignal.timeout(15_000) }).catch(() => null);
  const token = answer?.headers.get("Zajil-Token");
  showTrouble(token ? null : answer?.ok ? "session-ended" : "unreachable");
  if (token) form.elements.csrf_token.value = token;
  return Boolean(token);
}

document.addEventListener("htmx:confirm", async (event) => {
  if (event.detail.verb !== "post") return;
  event.preventDefault();
  await renewToken(event.detail.elt);
  event.detail.issueRequest(true);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  // A second click would make a second endpoint or key, or rotate twice and lose the first new secret unseen.
  if (form.classList.contains("sent")) return event.preventDefault();
  form.classList.add("sent");
  if (document.body.dataset.root) {
    event.preventDefault();
    const hasSession = await renewToken(form);
    // Leaving the page would lose what was typed. A lone button has nothing to lose, and leads on to signing in.
    if (!hasSession && form.classList.contains("form")) return form.classList.remove("sent");
    // A refresh may have replaced it meanwhile, and a form is sent only from within its page.
    if (!form.isConnected) document.body.append(Object.assign(form, { hidden: true }));
    form.submit();
  }
  setTimeout(() => form.classList.remove("sent"), 5000);
});

// Language and theme

// A page that cannot be asked for again comes with its other languages.
const translations = Object.fromEntries(all("meta[name=translation]").map(({ lang, content }) => [lang, content]));
if (Object.keys(translations).length) translations[root.lang] = root.outerHTML;

const isTickable = (field) => field.type === "checkbox" || field.type === "radio";
const fieldsOf = (body) => all("input, select, textarea", body).filter((field) => field.name !== "csrf_token");
const identity = (field) => JSON.stringify([field.name, field.id, isTickable(field) && field.value]);

// It outlasts each replacement, so a field that one form lacks has its text again in the next that has it.
const typed = new Map();

function replacePage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const old = document.body;
  for (const field of fieldsOf(old)) if (field.type !== "hidden" || field.name === "seen") typed.set(identity(field), field);
  Object.assign(root, { lang: page.documentElement.lang, dir: page.documentElement.dir });
  document.title = page.title;
  document.body = page.body;
  prepare();
  for (const field of fieldsOf(document.body)) {
    const before = typed.get(identity(field));
    if (before) Object.assign(field, isTickable(field) ? { checked: before.checked } : { value: before.value });
  }
  const opened = all("details", old).map((details) => details.open);
  all("details").forEach((details, place) => (details.open = opened[place] ?? details.open));
  markTheme();
  htmx.process(document.body);
  document.dispatchEvent(new Event("replaced"));
}

function showTranslated(html) {
  replacePage(html);
  document.querySelector(".preferences [lang][aria-current]").focus();
}

// These links lead to another version of the form, such as the one for another kind of endpoint.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-keeps-form] a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const answer = await fetch(link.href).catch(() => null);
  if (!answer || answer.status >= 500) return showTrouble("unreachable");
  if (answer.redirected) return showTrouble("session-ended");
  const html = await answer.text();
  history.replaceState(null, "", link.href);
  replacePage(html);
  all("[data-keeps-form] [aria-current]").at(-1)?.focus();
});

function markTheme() {
  for (const link of all(".preferences [data-theme]")) {
    link.ariaCurrent = link.dataset.theme === (root.dataset.theme ?? "auto") ? "true" : null;
  }
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest(".preferences a");
  if (!link) return;
  event.preventDefault();
  const needsPage = link.lang && !translations[link.lang];
  const answer = await fetch(link.href, { redirect: needsPage ? "follow" : "manual" }).catch(() => null);
  if (link.dataset.theme) {
    root.dataset.theme = link.dataset.theme;
    markTheme();
  } else if (!needsPage) {
    showTranslated(translations[link.lang]);
  } else if (!answer || answer.status >= 500) {
    showTrouble("unreachable");
  } else if (document.body.dataset.root && new URL(answer.url).pathname === `${document.body.dataset.root}sign-in`) {
    showTrouble("session-ended");
  } else {
    showTranslated(await answer.text());
  }
});

// Each page, as it arrives

function prepare() {
  showTimes();
  for (const title of all("title[data-at]")) title.prepend(`${written(new Date(title.dataset.at), "minute", title)}\n`);
  all("form[data-filters]").forEach(prepareFilters);
  all("[data-narrows]").forEach(prepareNarrowing);
  for (const part of all("[data-unframed]")) part.hidden = parent !== window;
}

tellZone();
prepare();
// So that the page around a frame can load a new link. It says nothing secret, and only listed origins can be there.
if (parent !== window && document.getElementById("portal-closed")) parent.postMessage({ type: "portal.closed" }, "*");
// So that reloading a page that shows a secret once does not post its form again.
if (document.body.dataset.here) history.replaceState(null, "", document.body.dataset.here);
document.querySelector("[aria-invalid]")?.focus();
