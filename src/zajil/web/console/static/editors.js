// The editors of a filter and of a transformation. The text area is what is saved; everything here only writes to it.
"use strict";

// JSON whose numbers stay as they were written

// Every string and name gains an "s", and every number becomes a string with an "n".
const TOKEN = /"(?:[^"\\]|\\.)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const readExactly = (text) => JSON.parse(text.replace(TOKEN, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`)));
const isScalar = (value) => value === null || typeof value !== "object";
const isObject = (value) => !isScalar(value) && !Array.isArray(value);
const isString = (value) => typeof value === "string" && value[0] === "s";

// A value as a person types it: a word needs no quotes, unless it would be taken for something else

const SEPARATOR = /[,،]/;
const ITEM = /\s*"(?:[^"\\]|\\.)*"\s*(?=[,،]|$)|[^,،]+/g;
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const QUOTED = /^"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"$/;

function toJson(typed, { asString = false } = {}) {
  const text = typed.trim();
  if (QUOTED.test(text)) return text;
  const inLatinDigits = text.replace(/[٠-٩]/g, (digit) => digit.charCodeAt(0) - 0x660).replace("٫", ".");
  return !asString && LITERAL.test(inLatinDigits) ? inLatinDigits : JSON.stringify(text);
}

function toTyped(value) {
  if (!isString(value)) return typeof value === "string" ? value.slice(1) : String(value);
  const [text, quoted] = [value.slice(1), JSON.stringify(value.slice(1))];
  return text && quoted === `"${text}"` && toJson(text) === quoted && !SEPARATOR.test(text) ? text : quoted;
}

// Rows

const one = (fits, options) => ({ fits, show: toTyped, write: (typed) => toJson(typed, options) });
const many = {
  fits: (value) => Array.isArray(value) && value.length > 0 && value.every(isScalar),
  show: (values) => values.map(toTyped).join(", "),
  write: (typed) => `[${(typed.match(ITEM) ?? []).filter((item) => item.trim()).map((item) => toJson(item)).join(", ")}]`,
};
const fixed = (wanted) => ({ fits: (value) => value === wanted, show: () => "", write: () => String(wanted), isFixed: true });
const TESTS = {
  is: { operator: null, ...one(isScalar) },
  ...Object.fromEntries(["eq", "neq", "gt", "gte", "lt", "lte"].map((name) => [name, { operator: `$${name}`, ...one(isScalar) }])),
  startsWith: { operator: "$startsWith", ...one(isString, { asString: true }) },
  endsWith: { operator: "$endsWith", ...one(isString, { asString: true }) },
  oneOf: { operator: "$in", ...many },
  noneOf: { operator: "$nin", ...many },
  contains: { operator: "$in", ...one(isScalar) },
  lacks: { operator: "$nin", ...one(isScalar) },
  exists: { operator: "$exist", ...fixed(true) },
  missing: { operator: "$exist", ...fixed(false) },
};

// A dot before an index, `$` or `*` stays within its key, since only a path can choose an array's items.
const BETWEEN_NAMES = /\.(?!(?:\d+|[$*])(?:\.|$))/;

class TooRichForRows extends Error {}

function rowFor(path, operator, value) {
  const test = Object.keys(TESTS).find((name) => TESTS[name].operator === operator && TESTS[name].fits(value));
  if (!test || !path.length) throw new TooRichForRows();
  return { field: path.join("."), test, value: TESTS[test].show(value) };
}

function rowsOf(pattern, path = []) {
  if (!isObject(pattern)) return [rowFor(path, null, pattern)];
  const parts = Object.entries(pattern).map(([name, part]) => [name.slice(1), part]);
  // Further down, several conditions may be about one item of an array, which separate rows cannot say.
  const deepest = parts.every(([name]) => name[0] === "$") ? 2 : 1;
  if (!parts.length || (parts.length > 1 && path.length > deepest)) throw new TooRichForRows();
  return parts.flatMap(([name, part]) => {
    if (name[0] === "$") return rowFor(path, name, part);
    if (!/^[^.\s]+$/.test(name)) throw new TooRichForRows();
    return rowsOf(part, [...path, name]);
  });
}

// Returns null where the text is not JSON, or says more than rows can.
function readRows(text) {
  try {
    const pattern = readExactly(text.trim() || "{}");
    const [first, ...others] = Object.keys(pattern);
    if (isObject(pattern) && !first) return { joiner: "$and", rows: [] };
    if (others.length || !["s$and", "s$or"].includes(first)) return { joiner: "$and", rows: rowsOf(pattern) };
    const branches = pattern[first].map((branch) => rowsOf(branch));
    if (first === "s$or" && (!branches.length || branches.some((rows) => rows.length > 1))) return null;
    return { joiner: first.slice(1), rows: branches.flat() };
  } catch {
    return null;
  }
}

function writeRows(joiner, rows) {
  const within = (json, name) => `{${JSON.stringify(name)}: ${json}}`;
  const conditions = rows.map(({ field, test, value }) => {
    const { operator, write } = TESTS[test];
    return [...field.trim().split(BETWEEN_NAMES), ...(operator ? [operator] : [])].reduceRight(within, write(value));
  });
  return conditions.length > 1 ? `{"${joiner}": [\n  ${conditions.join(",\n  ")}\n]}` : (conditions[0] ?? "");
}

function prepareRows(builder) {
  const source = document.getElementById(builder.dataset.rowsFor);
  const [list, joiner, tooRich] = [builder.querySelector(".conditions"), builder.querySelector("[data-joiner]"), builder.nextElementSibling];
  const controls = (row) => all("input, select", row);

  function add({ field = "", test = "is", value = "" } = {}) {
    const row = builder.querySelector("template").content.firstElementChild.cloneNode(true);
    controls(row).forEach((control, place) => (control.value = [field, test, value][place]));
    controls(row)[2].disabled = Boolean(TESTS[test].isFixed);
    list.append(row);
    return row;
  }

  function fromText() {
    const found = readRows(source.value);
    [builder.hidden, tooRich.hidden] = [!found, Boolean(found)];
    list.replaceChildren();
    joiner.value = found?.joiner ?? "$and";
    if (found) (found.rows.length ? found.rows : [{}]).forEach((row) => add(row));
  }

  function toText() {
    const rows = [...list.children].map((row) => {
      const [field, test, value] = controls(row);
      value.disabled = Boolean(TESTS[test.value].isFixed);
      // A row with no field is left out of the text, so it must not be saved half filled in.
      field.required = Boolean(value.value);
      return { field: field.value, test: test.value, value: value.value };
    });
    source.value = writeRows(joiner.value, rows.filter(({ field }) => field.trim()));
  }

  source.addEventListener("input", fromText);
  builder.addEventListener("input", toText);
  builder.addEventListener("click", ({ target }) => {
    if (target.closest("[data-add]")) controls(add())[0].focus();
    if (!target.closest("[data-remove]")) return;
    target.closest(".condition").remove();
    builder.querySelector("[data-add]").focus();
    builder.dispatchEvent(new Event("input", { bubbles: true }));
  });
  fromText();
}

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
    if (await renewToken(form)) {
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

function prepareEditors() {
  all("[data-rows-for]").forEach(prepareRows);
  all("[data-preview]").forEach(preparePreview);
}

document.addEventListener("replaced", prepareEditors);
prepareEditors();
