// Components shared by the views.
import { h } from "./dom.js";
import { truncateMiddle, formatCountWithNoun } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").View} View */

/**
 * The state and actions available to a tab.
 * @typedef {object} App
 * @property {Admin.Federation} federation
 * @property {Admin.Node[]} nodes
 * @property {string} selected a federate's name, or empty
 * @property {boolean} isStale whether federation is only the last known state, because the RTI does not answer
 * @property {() => void} render
 * @property {(action: object) => void} control
 * @property {(message: string) => void} setWatchError
 */

/**
 * A tab lasts as long as one incarnation of its federation is shown.
 * @typedef {object} Tab
 * @property {() => Child[]} view
 * @property {() => () => void} [open] starts the requests of a visible tab, and returns a function that stops them
 * @property {() => void} [sample] is called for each new state of the federation
 * @property {() => void} [paint] runs once the view is on the page
 */

/** A table shows at most this many rows. The filter gives access to the rest. */
export const maxRows = 300;

/**
 * Returns blockers only for a stalled federation, because every healthy run has transient ones.
 * @param {Admin.Federation} federation
 */
export const getBlockers = ({ why }) => new Set(why.stalled ? why.blockers : []);

/** @param {App} app @param {string} name */
export function toggleSelected(app, name) {
  app.selected = app.selected === name ? "" : name;
  app.render();
}

/** The number of code points at the end of a name that stay visible when the name does not fit. */
const suffixLength = 8;
/** The number of code points that fit in a closed select. */
const maxOptionLength = 24;

/**
 * Text that is shortened in the middle if it does not fit, because similar names usually differ at the end.
 * @param {string} text
 * @param {string} title the tooltip
 */
export function renderElided(text, title = text) {
  const characters = [...text], suffix = characters.splice(-suffixLength);
  return h("span.elided", { title }, characters.length > 0 && h("span.prefix", {}, characters.join("")), h("span.suffix", {}, suffix.join("")));
}

/**
 * A closed select cuts off the end of its text, so the selected option is shortened in the middle first.
 * @param {string} value
 * @param {string} label
 * @param {boolean} selected
 */
export const renderOption = (value, label, selected) => h("option", { value, selected, title: label }, selected ? truncateMiddle(label, maxOptionLength) : label);

/** @param {string} title @param {Child[]} tools @param {Child[]} body */
export const renderCard = (title, tools, ...body) => h("div.card", {}, h("div.heading", {}, h("h2", {}, renderElided(title)), tools), body);

/** @param {string} text */
export const renderNote = (text) => h("span.note", {}, text);

/** @param {string} text */
export const renderEmptyState = (text) => h("p.empty", {}, text);

/** @param {number} shown @param {number} all @param {string} noun */
export const renderCount = (shown, all, noun) => renderNote(shown < all ? `${shown} of ${formatCountWithNoun(all, noun)}` : formatCountWithNoun(all, noun));

/** @param {string} label @param {string} value @param {(value: string) => void} onChange */
export const renderSearchBox = (label, value, onChange) =>
  h("input.push", { type: "search", placeholder: label, "aria-label": label, value, oninput: (event) => onChange(event.target.value) });

/** @param {string} kind a class of the style sheet @param {string[]} headings @param {View[]} rows */
export const renderTable = (kind, headings, rows) =>
  h("div.scroll", {}, h("table", { class: kind }, h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text)))), h("tbody", {}, rows)));

/**
 * A cell that may be truncated, with its full text as the tooltip.
 * @param {string} text
 */
export const renderCell = (text) => h("td", { title: text }, text);

/** @param {string} text ends in a name or a logical time */
export const renderElidedCell = (text) => h("td", {}, renderElided(text));

/**
 * Keeps the card of a selected row in the viewport.
 * @param {View} view
 */
export const pinCard = (view) => h("div.details", {}, view);

/**
 * A row that can be selected by mouse or keyboard.
 * @param {string} classNames
 * @param {() => void} onSelect
 * @param {Child[]} cells
 */
export const renderSelectableRow = (classNames, onSelect, ...cells) =>
  h("tr.selectable", { class: classNames, tabindex: 0, onclick: onSelect, onkeydown: (event) => event.key === "Enter" && onSelect() }, cells);

/**
 * Renders the properties that have a value as a description list.
 * @param {Record<string, Child | Child[]>} named
 */
export const renderProperties = (named) =>
  h("dl", {}, Object.entries(named).flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));

/** @param {Record<string, boolean>} flags */
export const joinClassNames = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
