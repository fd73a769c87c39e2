// The federation's state and figures, above every tab.
import { h } from "./dom.js";
import { formatCount, formatSpeed, formatTime } from "./format.js";
import { getBlockers, renderElided, toggleSelected } from "./components.js";

/** @param {import("./components.js").App} app */
export function renderSummary(app) {
  const { federation } = app, state = getStateLabel(app);
  return [
    h("div.card.status", { class: app.isStale ? "" : state.toLowerCase() },
      h("div.line", {}, h("strong", { id: "state" }, state), state === "Stalled" && renderWaitChain(app)),
      h("p", { id: "why" }, app.isStale ? "The state is unknown. The values on this page are the last that arrived." : describeState(federation, state)),
      federation.requestedPace > federation.pace && h("p.note", { id: "pace-limit" },
        `The requested pace of ${federation.requestedPace}× cannot exceed the run's own pace of ${federation.pace}×.`)),
    h("div.card.figures", {},
      renderFigure("Time", formatTime(federation.time), "now"),
      renderFigure(federation.pace ? `Speed, paced to ${federation.pace}×` : "Speed", formatSpeed(federation.speed)),
      renderFigure("Messages/s", formatCount(federation.messagesPerSecond)),
      renderFigure("Federates", String(federation.federates.length)),
      renderFigure("Objects", formatCount(federation.objects))),
  ];
}

/** @type {Record<string, string>} */
const stateLabels = { STATE_RUNNING: "Running", STATE_IDLE: "Idle", STATE_PAUSED: "Paused", STATE_STALLED: "Stalled" };

/** @param {import("./components.js").App} app */
export const getStateLabel = ({ isStale, federation }) => (isStale ? "No answer" : stateLabels[federation.state] ?? "Unknown");

/**
 * Omits the wait reason of a running federation, which changes too fast to read.
 * @param {Admin.Federation} federation
 * @param {string} state
 */
function describeState({ why, stopAt }, state) {
  if (state !== "Running") return why.sentence;
  return stopAt ? `It will pause at ${stopAt.text}.` : "No federate holds it back.";
}

/** @param {import("./components.js").App} app */
function renderWaitChain(app) {
  const blockers = getBlockers(app.federation), names = app.federation.why.chain;
  return h("span.chain", {}, names.slice(-4).flatMap((name, i) => [
    (i > 0 || names.length > 4) && h("span.note", {}, i > 0 ? "waits for" : "…"),
    h("button.chip", { class: blockers.has(name) ? "blocker" : "", onclick: () => toggleSelected(app, name) }, renderElided(name)),
  ]));
}

/** @param {string} label @param {string} value @param {string} [id] */
const renderFigure = (label, value, id) => h("div", {}, h("span.note", {}, label), h("b", { id, title: value }, value));
