// The tab that shows the merged object model, and who publishes and subscribes.
import { pollModel } from "./api.js";
import { h } from "./dom.js";
import { formatDeliveryMode, matchesQuery, shortenClassName } from "./format.js";
import { renderCard, renderCell, renderElided, renderEmptyState, renderProperties, pinCard, renderElidedCell, renderSearchBox, renderTable } from "./components.js";

/** @typedef {Admin.Class | Admin.DataType} Entry */
/** @typedef {(name: string) => import("./dom.js").Child} Link */

/** @param {import("./components.js").App} app @returns {import("./components.js").Tab} */
export function createModelTab(app) {
  /** @type {Admin.Model} */
  let model = { objectClasses: [], interactionClasses: [], dataTypes: [] };
  let selectedName = "", query = "", builtIn = false;
  const listEntries = () => [...model.objectClasses, ...model.interactionClasses, ...model.dataTypes];
  const selectEntry = (/** @type {string} */ name) => { selectedName = name; app.render(); };

  /** @type {Link} */
  const renderLink = (name) => name && (listEntries().some((e) => e.name === name) ? h("button.link", { onclick: () => selectEntry(name) }, renderElided(shortenClassName(name))) : name);

  /** @param {string} title @param {Entry[]} all @param {Entry | undefined} shown */
  function renderBranch(title, all, shown) {
    const used = all.filter((e) => builtIn || isInUse(e));
    const listed = query ? all.filter((e) => matchesQuery(query, e.name, ...listFieldNames(e))) : all.filter((e) => used.includes(e) || used.some((u) => u.name.startsWith(`${e.name}.`)));
    return listed.length ? [h("h3", {}, title), ...listed.sort(compareByPath).map((e) => {
      const path = query ? [shortenClassName(e.name)] : e.name.split(".");
      return h("button.entry", { class: e === shown ? "selected" : "", onclick: () => selectEntry(e.name) }, renderElided("\u2003".repeat(path.length - 1) + path[path.length - 1], e.name));
    })] : [];
  }

  return {
    open: () => pollModel(app.federation, (loaded) => { model = loaded; app.render(); }),
    view() {
      const shown = listEntries().find((e) => e.name === selectedName) ?? listEntries().find((e) => isInUse(e) && "parent" in e && e.parent);
      const tree = [...renderBranch("Object classes", model.objectClasses, shown), ...renderBranch("Interaction classes", model.interactionClasses, shown), ...renderBranch("Data types", model.dataTypes, shown)];
      const entryCard = !shown ? renderCard("Model", [], renderEmptyState("Choose a class or a data type.")) : "members" in shown ? renderClassCard(shown, model, renderLink) : renderTypeCard(shown, renderLink);
      return [h("div.browser", {},
        h("div.card", {},
          h("div.heading", {}, renderSearchBox("Search the model", query, (text) => { query = text; app.render(); }),
            h("label.note", {}, h("input", { type: "checkbox", checked: builtIn, onchange: () => { builtIn = !builtIn; app.render(); } }), "Built-in")),
          h("div.scroll.tree", {}, tree.length ? tree : renderEmptyState("Nothing matches."))),
        selectedName ? pinCard(entryCard) : entryCard)];
    },
  };
}

/** @param {Entry} e */
const isInUse = (e) => e.declared || ("members" in e && e.publishers.length + e.subscribers.length > 0);

/** @param {Entry} e */
const listFieldNames = (e) => ("members" in e ? e.members.map((field) => field.name) : e.parts.map((part) => part.name));

/**
 * Keeps a class's descendants right below it.
 * @param {Entry} a
 * @param {Entry} b
 */
const compareByPath = (a, b) => (a.name.replaceAll(".", "\0") < b.name.replaceAll(".", "\0") ? -1 : 1);

/** @param {string[]} names */
const renderChips = (names) => (names.length ? h("div.chips", {}, names.map((name) => h("span.chip", {}, renderElided(name)))) : "nobody");

/** @param {Admin.Class} shown @param {Admin.Model} model @param {Link} renderLink */
function renderClassCard(shown, model, renderLink) {
  const isObjectClass = model.objectClasses.includes(shown);
  const ancestors = (isObjectClass ? model.objectClasses : model.interactionClasses).filter((c) => c === shown || shown.name.startsWith(`${c.name}.`));
  const rows = ancestors.flatMap((c) => c.members.map((field) =>
    h("tr", {}, renderElidedCell(field.name), h("td", {}, renderLink(field.dataType)), renderCell(formatDeliveryMode(isObjectClass ? field : shown)), h("td", {}, c !== shown && renderLink(c.name)))));
  return renderCard(shortenClassName(shown.name), [h("span.tag", {}, isObjectClass ? "object class" : "interaction class")],
    renderProperties({ Meaning: shown.semantics, Parent: renderLink(shown.parent), Publishers: renderChips(shown.publishers), Subscribers: renderChips(shown.subscribers) }),
    rows.length > 0 && renderTable("members", [isObjectClass ? "Attribute" : "Parameter", "Data type", "Delivery", "Inherited from"], rows));
}

/** @param {Admin.DataType} shown @param {Link} renderLink */
const renderTypeCard = (shown, renderLink) => renderCard(shown.name, [h("span.tag", {}, shown.kind)],
  renderProperties({ Meaning: shown.semantics, Of: renderLink(shown.of), Units: shown.units, Bits: shown.bits > 0 && String(shown.bits), Encoding: shown.encoding, Cardinality: shown.cardinality }),
  shown.parts.length > 0 && renderTable("members", ["Name", "Data type", "Values", "Meaning"], shown.parts.map((part) =>
    h("tr", {}, renderElidedCell(part.name), h("td", {}, renderLink(part.dataType)), renderCell(part.values), renderCell(part.semantics)))));
