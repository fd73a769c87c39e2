// The tab that shows the hosts and the message flows between federates.
import { watchTraffic } from "./api.js";
import { h } from "./dom.js";
import { formatAge, compareByName, formatBytes, formatCount, formatCountWithNoun, matchesQuery, shortenClassName } from "./format.js";
import { renderCard, renderCell, renderElided, renderEmptyState, maxRows, renderNote, renderElidedCell, renderSearchBox, renderTable, renderCount, toggleSelected } from "./components.js";
import { renderRing } from "./ring.js";

/** @typedef {import("./components.js").App} App */
/** @typedef {Admin.Flow & {rate: number}} Flow */

/** @param {App} app @returns {import("./components.js").Tab} */
export function createTrafficTab(app) {
  /** @type {Admin.Traffic | undefined} */
  let last;
  /** @type {Flow[]} */
  let flows = [], query = "";
  const onReport = (/** @type {Admin.Traffic} */ report) => {
    flows = addRates(report, last);
    last = report;
  };
  return {
    open() {
      [last, flows] = [undefined, []];
      return watchTraffic(app.federation, {}, onReport, app.setWatchError);
    },
    view() {
      const matchingFlows = flows.filter((f) => (!app.selected || f.sender === app.selected || f.receiver === app.selected) && (!query || matchesQuery(query, f.sender, f.class, f.receiver)));
      const hosts = listHosts(app), unlisted = Number(last?.unlisted ?? 0);
      return [
        h("div.hosts", {}, hosts.map((host, i) => renderHostCard(app, host, i))),
        h("div.halves", {},
          renderCard("Who sends to whom", [app.selected ? h("button.chip.push", { onclick: () => toggleSelected(app, app.selected) }, renderElided(`${app.selected} ✕`)) : renderNote("Choose a federate to see only its flows")], ...renderRing(app, hosts, matchingFlows)),
          renderCard("Flows", [renderCount(Math.min(matchingFlows.length, maxRows), flows.length, "flow"), unlisted > 0 && renderNote(`and ${formatCount(unlisted)} messages in others`), renderSearchBox("Filter by name or class", query, (text) => { query = text; app.render(); })],
            matchingFlows.length ? renderFlowTable(matchingFlows) : renderEmptyState(flows.length ? "No flow matches." : "Nothing has been delivered since this tab was opened."))),
      ];
    },
  };
}

/**
 * The busiest come first.
 * @param {Admin.Traffic} report
 * @param {Admin.Traffic | undefined} last
 * @returns {Flow[]}
 */
function addRates(report, last) {
  const getKey = (/** @type {Admin.Flow} */ f) => `${f.sender}\n${f.class}\n${f.receiver}`;
  const earlier = last && last.seconds < report.seconds ? last : { flows: [], seconds: 0 };
  const before = new Map(earlier.flows.map((f) => [getKey(f), Number(f.messages)])), seconds = report.seconds - earlier.seconds || 1;
  return report.flows
    .map((f) => ({ ...f, rate: (Number(f.messages) - (before.get(getKey(f)) ?? 0)) / seconds }))
    .sort((a, b) => getMagnitude(b) - getMagnitude(a) || (getKey(a) < getKey(b) ? -1 : 1));
}

/**
 * Flows of similar size get the same magnitude, so that the row order is stable.
 * @param {Admin.Flow} flow
 */
const getMagnitude = (flow) => Math.floor(Math.log2(Number(flow.messages)));

/** @typedef {{name: string, node?: Admin.Node, federates: Admin.Federate[]}} Host */

/**
 * A node that has left the cluster may still have federates.
 * @param {App} app
 * @returns {Host[]}
 */
function listHosts({ nodes, federation }) {
  const names = new Set([...nodes.map((node) => node.name), ...federation.federates.map((f) => f.node)]);
  return [...names].map((name) => ({
    name, node: nodes.find((node) => node.name === name), federates: federation.federates.filter((f) => f.node === name).sort(compareByName),
  }));
}

/** @param {App} app @param {Host} host @param {number} index */
function renderHostCard(app, { name, node, federates }, index) {
  const fault = node ? node.fault || (node.draining && "draining") : "not in the cluster";
  return h("div.card.host", { class: `series-${index % 8}` },
    h("div.line", {}, h("strong", {}, renderElided(name)), name === app.federation.node && h("span.tag", {}, "home")),
    renderNote([formatCountWithNoun(federates.length, "federate"), node?.address, node && !node.fault && `up ${formatAge(node.uptimeSeconds)}`].filter(Boolean).join(" · ")),
    fault && h("span.bad", {}, fault));
}

/** @param {Flow[]} flows */
const renderFlowTable = (flows) => renderTable("flows", ["Sender", "Class", "Receiver", "Per s", "Total", "Bytes"], flows.slice(0, maxRows).map((f) =>
  h("tr", {}, [f.sender, shortenClassName(f.class), f.receiver].map(renderElidedCell), [formatCount(f.rate), formatCount(f.messages), formatBytes(f.bytes)].map(renderCell))));
