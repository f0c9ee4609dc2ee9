// A filter as rows of conditions. The text area is what is saved; the rows only write to it.
"use strict";

// JSON whose numbers stay as they were written

// Every string and name gains an "s", and every number becomes a string with an "n".
const TOKEN = /"(?:[^"\\]|\\.)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const readExactly = (text) => JSON.parse(text.replace(TOKEN, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`)));
const isScalar = (value) => value === null || typeof value !== "object";
const isObject = (value) => !isScalar(value) && !Array.isArray(value);
const isString = (value) => typeof value === "string" && value[0] === "s";
const scalarsIn = (value) => (isScalar(value) ? [value] : Object.values(value).flatMap(scalarsIn));

// A value as a person types it: a word needs no quotes, unless it would be taken for something else

// What was typed has no one meaning. The message names the page's words for that.
class Unclear extends Error {}

// Text copied out of a right-to-left page or message brings these invisible marks along.
const DIRECTION_MARKS = /[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]/g;
const ITEM = /\s*(?:"(?:[^"\\]|\\.)*"|[“”][^“”]*[“”])\s*(?=[,،]|$)|[^,،]+/g;
const QUOTED = /^"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"$/;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const GROUPED = /(?<=^|[\s,،])[-+]?[1-9]\d{0,2}(?:[,،]\d{3})+(?=$|[\s,،.])/;
const DATE = /^\d{4}-\d\d(?:-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?)?$/;

const tidy = (typed) => typed.replace(DIRECTION_MARKS, "").trim();

// The Arabic and the Persian digits each begin at a multiple of 16.
function inLatinDigits(text) {
  const digits = text.replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16);
  return digits.replace("٫", ".").replace(/(?<=\d)٬(?=\d{3})/g, "").replace(/^−/, "-").replace(/^(-?)\.(?=\d)/, "$10.");
}

// A phone's keyboard curls the quotes that are typed on it.
const asQuoted = (item) => (QUOTED.test(item) ? item : /^[“”].*[“”]$/.test(item) ? JSON.stringify(item.slice(1, -1)) : null);
const asText = (item) => asQuoted(item) ?? JSON.stringify(item);
const asNumber = (item) => (NUMBER.test(inLatinDigits(item)) ? inLatinDigits(item) : null);
const asValue = (item) => (["true", "false", "null"].includes(item) ? item : (asNumber(item) ?? asText(item)));

function itemsOf(typed) {
  const items = (typed.match(ITEM) ?? []).map((item) => item.trim()).filter(Boolean);
  if (!items.length) throw new Unclear("empty");
  if (GROUPED.test(inLatinDigits(typed.replace(ITEM, (item) => (asQuoted(item.trim()) ? "_" : item))))) throw new Unclear("grouped");
  return items;
}

function onlyItemOf(typed) {
  const [item, ...others] = itemsOf(typed);
  if (others.length) throw new Unclear("several");
  return item;
}

// Only a number or a date has an order that everyone expects. Other text must be asked for, with quotes.
function asBound(typed) {
  if (!typed) throw new Unclear("empty");
  const text = inLatinDigits(typed).replace(/^\+/, "").replace(GROUPED, (number) => number.replace(/[,،]/g, ""));
  const bound = asQuoted(typed) ?? asNumber(text) ?? (DATE.test(text) ? JSON.stringify(text) : null);
  if (!bound) throw new Unclear("unordered");
  return bound;
}

function toTyped(value) {
  if (!isString(value)) return typeof value === "string" ? value.slice(1) : String(value);
  const [text, quoted] = [value.slice(1), JSON.stringify(value.slice(1))];
  return text && quoted === `"${text}"` && asValue(tidy(text)) === quoted && !/[,،]/.test(text) ? text : quoted;
}

// Comparisons. The first way of each writes a row; the others only let a row show what the API was given.

const using = (operator, json) => `{"${operator}": ${json}}`;
const listOf = (typed, write = asValue) => `[${itemsOf(typed).map(write).join(", ")}]`;
// Unlike `$in` and `$neq`, `$or` and `$not` look at each item where the field is an array.
const anyOf = (typed) => using("$or", listOf(typed));
const oneOrAny = (typed) => (itemsOf(typed).length > 1 ? anyOf(typed) : asValue(onlyItemOf(typed)));
const whole = (operator) => (typed) => using(operator, asValue(onlyItemOf(typed)));
const ordered = (operator) => (typed) => using(operator, asBound(typed));
const affixed = (operator) => (typed) => using(operator, itemsOf(typed).length > 1 ? listOf(typed, asText) : asText(onlyItemOf(typed)));

// Digits may be a part of a text, or a number in an array.
function containing(typed, asOne, asEither) {
  const item = onlyItemOf(typed);
  const [text, value] = [asText(item), asValue(item)];
  return text === value ? asOne(text) : asEither(text, value);
}

const TESTS = {
  exists: [() => using("$exist", true)],
  missing: [() => using("$exist", false)],
  oneOf: [anyOf, (typed) => using("$in", listOf(typed))],
  noneOf: [(typed) => using("$not", anyOf(typed)), (typed) => using("$nin", listOf(typed))],
  is: [oneOrAny],
  neq: [(typed) => using("$not", oneOrAny(typed)), whole("$neq")],
  eq: [whole("$eq")],
  ...Object.fromEntries(["gt", "gte", "lt", "lte"].map((name) => [name, [ordered(`$${name}`)]])),
  startsWith: [affixed("$startsWith")],
  endsWith: [affixed("$endsWith")],
  contains: [(typed) => containing(typed, (text) => using("$in", text), (text, value) => `{"$or": [{"$in": ${text}}, {"$in": ${value}}]}`), whole("$in")],
  lacks: [(typed) => containing(typed, (text) => using("$nin", text), (text, value) => `{"$nin": ${text}, "$not": {"$in": ${value}}}`), whole("$nin")],
};
const takesValue = (test) => TESTS[test][0].length > 0;

// From a filter to its rows

class TooRichForRows extends Error {}

// A row stands for a condition only if it would write exactly that condition.
function rowFor(path, pattern) {
  const scalars = scalarsIn(pattern);
  const last = scalars.at(-1);
  const spellings = [scalars.map(toTyped).join(", "), toTyped(last), ...(isString(last) ? [JSON.stringify(last.slice(1))] : [])];
  for (const [test, ways] of Object.entries(TESTS)) {
    for (const value of takesValue(test) ? spellings : [""]) {
      for (const write of ways) {
        try {
          const json = write(tidy(value));
          if (JSON.stringify(readExactly(json)) === JSON.stringify(pattern)) return { field: path.join("."), test, value, json };
        } catch (error) {
          if (!(error instanceof Unclear)) throw error;
        }
      }
    }
  }
  return null;
}

function rowsOf(pattern, path = []) {
  const row = path.length && rowFor(path, pattern);
  if (row) return [row];
  const parts = isObject(pattern) ? Object.entries(pattern) : [];
  // Further down, several conditions may be about one item of an array, which separate rows cannot say.
  const deepest = parts.every(([name]) => name[1] === "$") ? 2 : 1;
  if (!parts.length || (parts.length > 1 && path.length > deepest)) throw new TooRichForRows();
  return parts.flatMap(([name, part]) => {
    if (name[1] === "$" && parts.length > 1) return rowsOf({ [name]: part }, path);
    if (!/^s[^$.\s][^.\s]*$/.test(name)) throw new TooRichForRows();
    return rowsOf(part, [...path, name.slice(1)]);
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

// From rows to their filter

// A dot before an index, `$` or `*` stays within its key, since only a path can choose an array's items.
const BETWEEN_NAMES = /\.(?!(?:\d+|[$*])(?:\.|$))/;

// `first` is the row as it was read. Until it is changed it keeps its own way of writing, and so its exact meaning.
function conditionOf(field, test, value, first) {
  const names = tidy(field).split(BETWEEN_NAMES).map((name) => name.trim());
  if (names.includes("")) throw new Unclear("field");
  const json = first.json && first.test === test && first.value === value ? first.json : TESTS[test][0](tidy(value));
  return names.reduceRight((inner, name) => `{${JSON.stringify(name)}: ${inner}}`, json);
}

function prepareRows(builder) {
  const source = document.getElementById(builder.dataset.rowsFor);
  const [list, joiner, tooRich] = [builder.querySelector(".conditions"), builder.querySelector("[data-joiner]"), builder.nextElementSibling];
  const controls = (row) => all("input, select", row);

  function add(first = { field: "", test: "is", value: "" }) {
    const row = Object.assign(builder.querySelector("template").content.firstElementChild.cloneNode(true), { first });
    [first.field, first.test, first.value].forEach((text, place) => (controls(row)[place].value = text));
    list.append(row);
    check(row);
    return row;
  }

  // Returns the row's condition, if it has one. A row that is unclear says why, and keeps the form from being sent.
  function check(row) {
    const [field, test, value, ...forPreview] = controls(row);
    value.disabled = !takesValue(test.value);
    const typed = value.disabled ? "" : value.value;
    let [condition, fault] = [null, null];
    try {
      if (tidy(field.value) || tidy(typed)) condition = conditionOf(field.value, test.value, typed, row.first);
    } catch (error) {
      if (!(error instanceof Unclear)) throw error;
      fault = error.message;
    }
    const words = (row.querySelector(".error").textContent = fault ? builder.dataset[fault] : "");
    for (const control of [field, value]) {
      const isAtFault = fault && (fault === "field") === (control === field);
      control.setCustomValidity(isAtFault ? words : "");
      control.ariaInvalid = isAtFault ? "true" : null;
    }
    [condition, tidy(field.value), test.selectedOptions[0].text, tidy(typed)].forEach((text, place) =>
      Object.assign(forPreview[place], { value: text, disabled: !condition }),
    );
    return condition;
  }

  function fromText() {
    const found = readRows(source.value);
    [builder.hidden, tooRich.hidden] = [!found, Boolean(found)];
    list.replaceChildren();
    joiner.value = found?.joiner ?? "$and";
    if (found) (found.rows.length ? found.rows : [undefined]).forEach((row) => add(row));
  }

  function toText() {
    const conditions = [...list.children].map(check).filter(Boolean);
    source.value = conditions.length > 1 ? `{"${joiner.value}": [\n  ${conditions.join(",\n  ")}\n]}` : (conditions[0] ?? "");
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

document.addEventListener("replaced", () => all("[data-rows-for]").forEach(prepareRows));
all("[data-rows-for]").forEach(prepareRows);
