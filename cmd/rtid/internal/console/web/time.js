// The tab that shows each federate's logical time and what it waits for.
import { drawChart, historySeconds, getThemeValue } from "./chart.js";
import { h } from "./dom.js";
import { formatAge, compareByName, formatBytes, truncateMiddle, formatCount, formatTime, matchesQuery, toSeconds } from "./format.js";
import { getBlockers, renderCard, renderCell, renderSelectableRow, joinClassNames, renderEmptyState, renderProperties, maxRows, renderNote, pinCard, renderElidedCell, renderSearchBox, renderTable, renderCount, toggleSelected } from "./components.js";

/** @typedef {import("./components.js").App} App */

/** Up to this many lines have a colour and a label each. */
const colorCount = 8;
const maxLabeledBlockers = 5;
/** The federate type by which `rtid run` joins. */
const launcherType = "launcher";

/** @type {Record<string, string>} */
const waitLabels = {
  CAUSE_POINT: "waits at a point", CAUSE_SLOW_RECEIVER: "waits to send", CAUSE_SAVE: "waits for a save",
  CAUSE_PAUSE: "paused", CAUSE_PACE: "keeps pace", CAUSE_DEADLOCK: "deadlocked", CAUSE_SLOW_RECORDER: "waits for the recorder",
};

/** @param {App} app @returns {import("./components.js").Tab} */
export function createTimeTab(app) {
  /** @type {import("./chart.js").Sample[]} */
  let samples = [], query = "";
  const filterFederates = () => app.federation.federates.filter((f) => matchesQuery(query, f.name, f.type, f.node));
  return {
    sample() {
      const at = performance.now() / 1000, times = new Map(app.federation.federates.filter(isTimeManaged).map((f) => [f.name, toSeconds(f.time)]));
      samples = [...samples.filter((sample) => at - sample.at <= historySeconds), { at, times }];
    },
    view() {
      const selectedFederate = app.federation.federates.find((f) => f.name === app.selected), listed = sortFederates(app, filterFederates());
      return [h("div", { class: selectedFederate ? "beside" : "" },
        h("div.stack", {},
          renderCard("Logical time", [renderNote("of each federate, against real time")], h("canvas", { id: "chart", role: "img", "aria-label": "Each federate's time over the last minute" })),
          renderCard("Federates", [renderCount(listed.length, app.federation.federates.length, "federate"), renderLegend(), renderSearchBox("Filter by name, type or host", query, (text) => { query = text; app.render(); })],
            listed.length ? renderFederateTable(app, listed) : renderEmptyState(query ? "No federate matches the filter." : "No federate has joined."))),
        selectedFederate && pinCard(renderDetails(app, selectedFederate)))];
    },
    paint: () => drawChart(/** @type {HTMLCanvasElement} */ (document.getElementById("chart")), samples, buildLines(app, selectPlotted(app, filterFederates()))),
  };
}

/** @param {Admin.Federate} f */
const isTimeManaged = (f) => f.regulating || f.constrained;

/**
 * Omits federates that stay at time 0 with a very large lookahead, such as a launcher, which would flatten the scale.
 * @param {App} app
 * @param {Admin.Federate[]} federates
 */
function selectPlotted(app, federates) {
  const lookaheads = app.federation.federates.map((f) => toSeconds(f.lookahead)).filter((seconds) => seconds > 0).sort((a, b) => a - b);
  const lookaheadThreshold = 1000 * lookaheads[(lookaheads.length - 1) >> 1], blockers = getBlockers(app.federation);
  const isOutlier = (/** @type {Admin.Federate} */ f) => toSeconds(f.time) === 0 && toSeconds(f.lookahead) > lookaheadThreshold && !blockers.has(f.name);
  return federates.filter((f) => isTimeManaged(f) && (!isOutlier(f) || f.name === app.selected));
}

/**
 * Blockers come first.
 * @param {App} app
 * @param {Admin.Federate[]} federates
 */
function sortFederates(app, federates) {
  const blockers = getBlockers(app.federation);
  return federates.sort((a, b) => Number(blockers.has(b.name)) - Number(blockers.has(a.name)) || compareByName(a, b)).slice(0, maxRows);
}

/** @param {App} app @param {Admin.Federate[]} federates @returns {import("./chart.js").Line[]} */
function buildLines(app, federates) {
  const blockers = getBlockers(app.federation), named = [...blockers].slice(0, maxLabeledBlockers);
  const few = federates.length <= colorCount, defaultColor = getThemeValue("series-default");
  return federates.map(({ name }, i) => {
    if (blockers.has(name)) return { name, color: getThemeValue("bad"), strong: true, label: named.includes(name) ? `${truncateMiddle(name, 16)} (blocker)` : "" };
    const strong = name === app.selected;
    return { name, color: few ? getThemeValue(`series-${i}`) : strong ? getThemeValue("accent") : defaultColor, strong, label: few || strong ? name : "" };
  }).sort((a, b) => Number(a.strong) - Number(b.strong));
}

const renderLegend = () => h("span.legend.note", {},
  h("svg.lane", {}, h("circle.at", { cx: 8, cy: 8, r: 4 })), "time",
  h("svg.lane", {}, h("rect.ahead", { y: 4, width: 16, height: 8, rx: 2 })), "lookahead",
  h("svg.lane", {}, h("circle.asked", { cx: 8, cy: 8, r: 3.5 })), "asked for");

/** @param {App} app @param {Admin.Federate[]} federates */
function renderFederateTable(app, federates) {
  const blockers = getBlockers(app.federation), toPercent = createScale(selectPlotted(app, app.federation.federates));
  return renderTable("federates", ["Federate", "State", "Position", "Time", "Lookahead", "Out/s", "In/s", "Queued", "Dropped"], federates.map((f) =>
    renderSelectableRow(joinClassNames({ blocker: blockers.has(f.name), selected: f.name === app.selected }), () => toggleSelected(app, f.name),
      renderElidedCell(f.name),
      blockers.has(f.name) ? h("td", {}, h("span.badge", {}, "blocker"), ` for ${formatAge(app.federation.why.seconds)}`) : renderElidedCell(describeState(f)),
      h("td", {}, isTimeManaged(f) && renderLane(f, toPercent)),
      renderTimeCell(isTimeManaged(f) ? f.time : undefined), renderTimeCell(f.lookahead), renderCell(formatCount(f.sentPerSecond)), renderCell(formatCount(f.receivedPerSecond)),
      renderCell(formatBytes(Number(f.backlogBytes) + Number(f.heldBytes))), h("td", { class: Number(f.dropped) ? "bad" : "" }, formatCount(f.dropped)))));
}

/** @param {Admin.Time | undefined} time */
const renderTimeCell = (time) => renderElidedCell(formatTime(time));

/** @param {Admin.Federate} f */
function describeState(f) {
  if (!f.connected) return "disconnected";
  if (!isTimeManaged(f) && !f.waitsFor && !waitLabels[f.cause]) return "outside time";
  if (f.stillSeconds < 1 && f.cause !== "CAUSE_PAUSE" && isTimeManaged(f)) return "advancing";
  return f.waitsFor ? `waits for ${f.waitsFor}` : waitLabels[f.cause] ?? (f.requested ? "waits" : "has not asked to advance");
}

/**
 * Maps a time to 0..100. Requested times are clamped, so that a distant one does not compress the scale.
 * @param {Admin.Federate[]} federates
 * @returns {(seconds: number) => number}
 */
function createScale(federates) {
  const reached = federates.flatMap((f) => [toSeconds(f.time), toSeconds(f.time) + toSeconds(f.lookahead)]).filter(isFinite);
  const min = Math.min(...reached), span = 1.25 * (Math.max(...reached) - min) || 1;
  return (seconds) => (isNaN(seconds) ? 100 : Math.max(0, Math.min(100, (100 * (seconds - min)) / span)));
}

/** @param {Admin.Federate} f @param {(seconds: number) => number} toPercent */
function renderLane(f, toPercent) {
  const at = toPercent(toSeconds(f.time)), requestedPercent = toPercent(toSeconds(f.requested));
  return h("svg.lane", {},
    h("line.track", { x1: 0, x2: "100%", y1: 8, y2: 8 }),
    f.lookahead && h("rect.ahead", { x: `${at}%`, y: 4, width: `${toPercent(toSeconds(f.time) + toSeconds(f.lookahead)) - at}%`, height: 8, rx: 2 }),
    f.requested && h("circle.asked", { cx: `${requestedPercent}%`, cy: 8, r: 3.5 }),
    h("circle.at", { cx: `${at}%`, cy: 8, r: 4 }));
}

/** @param {Admin.Federation} federation @param {string} name */
function buildRemovalPrompt({ federates }, name) {
  const isRun = federates.some((f) => f.type === launcherType);
  const warning = isRun ? '\n\nThis federation belongs to "rtid run". Removing a federate that it started ends the whole run with an error.' : "";
  return `Remove ${name}? It is cut off as if it had crashed.${warning}`;
}

/** @param {App} app @param {Admin.Federate} f */
function renderDetails(app, f) {
  const remove = () => confirm(buildRemovalPrompt(app.federation, f.name)) && app.control({ remove: f.name });
  return renderCard(f.name, [h("button.danger.push", { id: "remove", disabled: app.isStale, onclick: remove }, "Remove"), h("button", { onclick: () => toggleSelected(app, f.name) }, "Close")], renderProperties({
    "Name": f.name,
    "Type": f.type,
    "Connection": `${f.carrier} to ${f.node}${f.whyNotRings && ` (${f.whyNotRings})`}`,
    "Time": isTimeManaged(f) && `${f.time?.text}, ${[f.regulating && "regulating", f.constrained && "constrained"].filter(Boolean).join(" and ")}`,
    "Asks for": f.requested?.text ?? "–",
    "State": `${describeState(f)}${f.stillSeconds >= 1 && isTimeManaged(f) ? `, still for ${formatAge(f.stillSeconds)}` : ""}`,
    "Busy with": f.activity,
    "Waits at": f.point,
    "Owes points": f.unachievedPoints.join(", "),
    "Messages": `${formatCount(f.sent)} sent, ${formatCount(f.received)} received`,
    "Not yet read": formatBytes(f.backlogBytes),
    "Held for later": `${formatCount(f.heldMessages)} (${formatBytes(f.heldBytes)})`,
  }));
}
