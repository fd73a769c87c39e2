// Draws federates on a circle, grouped by host, with an arrow for each pair that exchanges messages.
import { h } from "./dom.js";
import { truncateMiddle, formatCount, formatCountWithNoun } from "./format.js";
import { getBlockers, joinClassNames, toggleSelected } from "./components.js";

/** @typedef {{name: string, host: number, angle: number}} Vertex */
/** @typedef {{from: Vertex, to: Vertex, messages: number}} Pair */

const radius = 200;
/** Only the busiest pairs get an arrow. */
const maxPairs = 2000;
/** Arrows come in this many weights, and all of one weight and colour are one path. */
const weightCount = 4;
/** Labels are horizontal up to maxHorizontalLabels federates. Above maxLabels, only some are drawn. */
const maxHorizontalLabels = 16, maxLabels = 70;

/** @param {import("./components.js").App} app @param {import("./traffic.js").Host[]} hosts @param {Admin.Flow[]} flows */
export function renderRing(app, hosts, flows) {
  const vertices = layOutVertices(hosts), pairs = aggregatePairs(flows, vertices), blockers = getBlockers(app.federation);
  const size = Math.min(9, Math.max(2, 450 / vertices.size)), labelStride = Math.ceil(vertices.size / maxLabels);
  const isHighlighted = (/** @type {Vertex} */ vertex) => vertex.name === app.selected || blockers.has(vertex.name);
  const all = [...vertices.values()], isNearHighlight = (/** @type {number} */ i) => all.slice(Math.max(0, i - labelStride + 1), i + labelStride).some(isHighlighted);
  const drawing = h("svg.ring", { viewBox: "-360 -300 720 600", role: "img", "aria-label": "Who sends to whom", class: vertices.size > maxHorizontalLabels ? "dense" : "" },
    h("g", {}, renderArrows(pairs.slice(0, maxPairs), size)),
    all.map((vertex, i) => h("g.vertex", {
      class: `series-${vertex.host % 8} ${joinClassNames({ blocker: blockers.has(vertex.name), selected: vertex.name === app.selected })}`,
      onclick: () => toggleSelected(app, vertex.name),
    }, h("circle", { ...getCenter(vertex.angle), r: size }), (isHighlighted(vertex) || (i % labelStride === 0 && !isNearHighlight(i))) && renderLabel(vertex, vertices.size, size))));
  return [drawing, pairs.length > maxPairs && h("p.note.caption", {}, `The busiest ${formatCount(maxPairs)} of ${formatCountWithNoun(pairs.length, "pair")}`)];
}

/**
 * An empty slot separates one host from the next.
 * @param {import("./traffic.js").Host[]} hosts
 * @returns {Map<string, Vertex>}
 */
function layOutVertices(hosts) {
  const hasGaps = hosts.filter((host) => host.federates.length).length > 1;
  const slots = hosts.flatMap(({ federates }, host) => [...federates.map(({ name }) => ({ name, host })), ...(hasGaps && federates.length ? [undefined] : [])]);
  return new Map(slots.flatMap((slot, i) => (slot ? [[slot.name, { ...slot, angle: (2 * Math.PI * i) / slots.length - Math.PI }]] : [])));
}

/** @param {Admin.Flow[]} flows @param {Map<string, Vertex>} vertices */
function aggregatePairs(flows, vertices) {
  /** @type {Map<string, Pair>} */
  const pairs = new Map();
  for (const { sender, receiver, messages } of flows) {
    const from = vertices.get(sender), to = vertices.get(receiver), key = `${sender}\n${receiver}`;
    if (from && to) pairs.set(key, { from, to, messages: Number(messages) + (pairs.get(key)?.messages ?? 0) });
  }
  return [...pairs.values()].sort((a, b) => b.messages - a.messages);
}

/** @param {number} angle @param {number} distance */
const toCartesian = (angle, distance) => [distance * Math.cos(angle), distance * Math.sin(angle)];

/** @param {number} angle */
const getCenter = (angle) => ({ cx: radius * Math.cos(angle), cy: radius * Math.sin(angle) });

/** @param {Pair[]} pairs the busiest first @param {number} size the radius of a vertex */
function renderArrows(pairs, size) {
  /** @type {Map<number, {host: number, weight: number, lines: string, heads: string}>} */
  const bundles = new Map(), widthScale = Math.min(1, Math.sqrt(12 / pairs.length));
  for (const pair of pairs) {
    const host = pair.from.host % 8, weight = Math.ceil(weightCount * Math.sqrt(pair.messages / pairs[0].messages)), key = weight * 8 + host;
    const { lines, heads } = bundles.get(key) ?? { lines: "", heads: "" }, { line, head } = buildArrowPath(pair, size);
    bundles.set(key, { host, weight, lines: lines + line, heads: heads + head });
  }
  return [...bundles.values()].map(({ host, weight, lines, heads }) => h("g", { class: `series-${host}` },
    h("path.flow", { d: lines, "stroke-width": (1 + weight) * widthScale }), h("path.head", { d: heads })));
}

/**
 * An arrow starts on one side of a vertex and ends on the other, so that opposite directions do not overlap.
 * @param {Pair} pair
 * @param {number} size
 */
function buildArrowPath({ from, to }, size) {
  const angleOffset = size / radius, end = to.angle - angleOffset, tip = radius - size - 2, base = tip - 1.3 * size - 2;
  const gap = Math.abs(Math.sin((to.angle - from.angle) / 2)), bend = base * (0.75 - 0.6 * gap);
  return {
    line: `M${toCartesian(from.angle + angleOffset, tip)}C${toCartesian(from.angle + 4 * angleOffset, bend)} ${toCartesian(end - angleOffset, bend)} ${toCartesian(end, base)}`,
    head: `M${toCartesian(end, tip)}L${toCartesian(end - 0.8 * angleOffset, base)} ${toCartesian(end + 0.8 * angleOffset, base)}z`,
  };
}

/** @param {Vertex} vertex @param {number} vertices @param {number} size */
function renderLabel({ name, angle }, vertices, size) {
  const isHorizontal = vertices <= maxHorizontalLabels, [x, y] = toCartesian(angle, radius + size + (isHorizontal ? 12 : 5)), left = x < 0;
  const anchor = isHorizontal && Math.abs(x) < 30 ? "middle" : left ? "end" : "start";
  return h("text", { x, y, "text-anchor": anchor, transform: !isHorizontal && `rotate(${(angle * 180) / Math.PI + (left ? 180 : 0)} ${x} ${y})` }, truncateMiddle(name, isHorizontal ? 16 : 11));
}
