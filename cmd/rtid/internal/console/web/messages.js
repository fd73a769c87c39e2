// The tab that shows recent deliveries, decoded by the object model.
import { pollModel, watchTraffic } from "./api.js";
import { h } from "./dom.js";
import { compareByName, formatBytes, formatCount, formatTime, formatHexDump, formatDeliveryMode, shortenClassName } from "./format.js";
import { renderCard, renderCell, renderSelectableRow, renderEmptyState, renderProperties, maxRows, renderNote, pinCard, renderElidedCell, renderOption, renderTable } from "./components.js";

/** @param {import("./components.js").App} app @returns {import("./components.js").Tab} */
export function createMessagesTab(app) {
  const filter = { sender: "", class: "", receiver: "" };
  /** @type {Admin.Message[]} */
  let recent = [];
  /** @type {Admin.Message | undefined} */
  let selectedMessage;
  /** @type {string[]} */
  let classNames = [];
  let isFrozen = false, skipped = 0, stop = () => {};

  function restartWatch() {
    stop();
    app.setWatchError("");
    if (!isFrozen) stop = watchTraffic(app.federation, { messages: "1", ...filter }, onReport, app.setWatchError);
  }

  /** @param {Admin.Traffic} report */
  function onReport(report) {
    recent = [...report.messages.reverse(), ...recent].slice(0, maxRows);
    skipped += Number(report.skipped);
  }

  /**
   * Selecting a message freezes the list, which would otherwise scroll under the pointer.
   * @param {boolean} freeze
   * @param {Admin.Message} [message]
   */
  function setFrozen(freeze, message) {
    [isFrozen, selectedMessage] = [freeze, message];
    restartWatch();
    app.render();
  }

  /** @param {keyof filter} field @param {string[]} names */
  function renderFilterSelect(field, names) {
    const onchange = (/** @type {any} */ event) => {
      [filter[field], recent, skipped] = [event.target.value, [], 0];
      setFrozen(false);
    };
    return h("select", { id: field, "aria-label": field, onchange }, [...new Set(["", ...names, filter[field]])].map((name) =>
      renderOption(name, (field === "class" ? shortenClassName(name) : name) || `Any ${field}`, name === filter[field])));
  }

  /**
   * @param {Admin.Message} m
   * @param {number} _index
   * @param {Admin.Message[]} visibleMessages the rendered list, which a click freezes
   */
  const renderRow = (m, _index, visibleMessages) => renderSelectableRow(m === selectedMessage ? "selected" : "", () => { recent = visibleMessages; setFrozen(true, m); },
    ...[formatTime(m.time), m.sender, m.receiver, shortenClassName(m.class)].map(renderElidedCell), renderCell(formatPreview(m)), renderCell(formatBytes(m.bytes)));

  return {
    open() {
      const stopPolling = pollModel(app.federation, (model) => { classNames = listClassNames(model); });
      restartWatch();
      return () => { stopPolling(); stop(); };
    },
    view() {
      const names = [...app.federation.federates].sort(compareByName).map((f) => f.name);
      const tools = [
        renderFilterSelect("sender", names), renderFilterSelect("receiver", names), renderFilterSelect("class", classNames), skipped > 0 && renderNote(`a sample: ${formatCount(skipped)} skipped`),
        h("button.push", { id: "hold", onclick: () => setFrozen(!isFrozen) }, isFrozen ? "Follow" : "Hold"),
      ];
      return [h("div.beside.wide", {},
        renderCard("Deliveries", tools, recent.length ? renderTable("messages", ["Time", "Sender", "Receiver", "Class", "Content", "Size"], recent.map(renderRow)) : renderEmptyState("Messages appear here as they are delivered.")),
        selectedMessage ? pinCard(renderInspector(selectedMessage)) : recent.length ? renderInspector(recent[0]) : renderCard("Message", [], renderEmptyState("Choose a message to see its values.")))];
    },
  };
}

/** @param {Admin.Model} model */
const listClassNames = (model) => [...model.interactionClasses, ...model.objectClasses].filter((c) => c.declared || c.publishers.length).map((c) => c.name);

/** @param {Admin.Message} m */
const formatPreview = (m) => [m.object, ...m.values.map((value) => value.text)].filter(Boolean).join(", ");

/** @param {Admin.Message} m */
const renderInspector = (m) => renderCard(shortenClassName(m.class), [h("span.tag", {}, m.kind)], h("div.scroll", { id: "inspector" },
  renderProperties({ From: m.sender, To: m.receiver, Object: m.object, Time: m.time?.text, Delivery: formatDeliveryMode(m) }),
  m.tag && h("div.value", {}, h("strong", {}, "Tag"), h("pre", {}, formatHexDump(m.tag))),
  m.values.map(renderValue)));

/** @param {Admin.Value} value */
const renderValue = (value) => h("div.value", {},
  h("div.line", {}, h("strong", {}, value.name), renderNote(value.dataType), h("span.note.push", {}, formatBytes(value.size))),
  h("code", {}, value.text),
  value.fault && h("span.bad", {}, value.fault),
  value.raw && h("details", {}, h("summary", {}, "Bytes"), h("pre", {}, formatHexDump(value.raw))));
