// Each federate's logical time, against the last minute of real time.
import { truncateMiddle, formatInstant } from "./format.js";

/** @typedef {{at: number, times: Map<string, number>}} Sample */
/** @typedef {{name: string, color: string, strong: boolean, label: string}} Line */
/** @typedef {{x: (at: number) => number, y: (time: number) => number, left: number, right: number, bottom: number}} Frame */

export const historySeconds = 60;
const margin = { left: 64, right: 170, top: 14, bottom: 26 };
const labelHeight = 15, tickLabelGap = 8;
/** A chart skips samples to keep to this many points. */
const maxPoints = 50000;

/** @param {HTMLCanvasElement} canvas @param {Sample[]} samples @param {Line[]} lines the last is on top */
export function drawChart(canvas, samples, lines) {
  const context = prepareCanvas(canvas), latest = samples[samples.length - 1];
  const span = Math.max(10, latest.at - samples[0].at), ticks = computeTicks(...getTimeRange(samples, lines));
  const tickLabels = ticks.map((tick) => formatInstant(tick, ticks[1] - ticks[0]));
  const left = Math.max(margin.left, ...tickLabels.map((label) => context.measureText(label).width + 2 * tickLabelGap));
  const right = canvas.clientWidth - margin.right, bottom = canvas.clientHeight - margin.bottom;
  /** @type {Frame} */
  const frame = {
    left, right, bottom,
    x: (at) => right - ((latest.at - at) / span) * (right - left),
    y: (time) => bottom - ((time - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (bottom - margin.top),
  };
  drawAxes(context, frame, ticks, tickLabels, latest.at, span);
  const stride = Math.ceil((lines.length * samples.length) / maxPoints);
  const plottedSamples = samples.filter((_, i) => (samples.length - 1 - i) % stride === 0);
  for (const line of lines) drawLine(context, frame, plottedSamples, line);
  drawLabels(context, frame, latest, lines);
}

/** @param {string} name a CSS custom property, without the leading dashes */
export const getThemeValue = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @param {HTMLCanvasElement} canvas */
function prepareCanvas(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: `12px ${getThemeValue("sans")}`, textBaseline: "middle", lineJoin: "round" });
}

/**
 * Scans every sample, because a restore can move logical time backwards.
 * @param {Sample[]} samples
 * @param {Line[]} lines
 * @returns {[number, number]}
 */
function getTimeRange(samples, lines) {
  let min = Infinity, max = -Infinity;
  for (const { times } of samples) {
    for (const { name } of lines) {
      const time = times.get(name) ?? NaN;
      if (time < min) min = time;
      if (time > max) max = time;
    }
  }
  return min <= max ? [min, max] : [0, 0];
}

/**
 * Returns round tick values that cover the range from min to max.
 * @param {number} min
 * @param {number} max
 */
function computeTicks(min, max) {
  const roughStep = Math.max(max - min || max / 10 || 1, max * 1e-12) / 4, power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= roughStep) ?? 10);
  const first = Math.max(0, Math.ceil(min / step) - 1), last = Math.floor(max / step) + 1;
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number[]} ticks @param {string[]} tickLabels @param {number} now @param {number} span */
function drawAxes(context, frame, ticks, tickLabels, now, span) {
  context.textAlign = "right";
  for (const [i, tick] of ticks.entries()) {
    context.fillStyle = getThemeValue("line");
    context.fillRect(frame.left, Math.round(frame.y(tick)), frame.right - frame.left, 1);
    context.fillStyle = getThemeValue("muted");
    context.fillText(tickLabels[i], frame.left - tickLabelGap, frame.y(tick));
  }
  context.textAlign = "center";
  for (let ago = 0; ago <= span; ago += span > 30 ? 10 : 5) context.fillText(ago ? `${ago} s ago` : "now", frame.x(now - ago), frame.bottom + 14);
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {Sample[]} samples @param {Line} line */
function drawLine(context, frame, samples, { name, color, strong, label }) {
  Object.assign(context, { strokeStyle: color, lineWidth: strong ? 2.5 : label ? 1.5 : 1 }).beginPath();
  for (const { at, times } of samples) context.lineTo(frame.x(at), frame.y(times.get(name) ?? NaN)); // a canvas skips NaN
  context.stroke();
}

/**
 * Labels keep the order of their lines, and move apart as far as they must.
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {Sample} latest
 * @param {Line[]} lines
 */
function drawLabels(context, frame, latest, lines) {
  const ends = lines.map((line) => ({ ...line, y: frame.y(latest.times.get(line.name) ?? NaN) })).filter(({ label, y }) => label && !isNaN(y));
  for (const { color, strong, y } of ends) {
    Object.assign(context, { fillStyle: color }).beginPath();
    context.arc(frame.right, y, strong ? 4.5 : 3, 0, 2 * Math.PI);
    context.fill();
  }
  let labelY = -Infinity;
  ends.sort((a, b) => Math.round(a.y / 4) - Math.round(b.y / 4) || Number(b.strong) - Number(a.strong)).forEach(({ color, strong, label, y }, i) => {
    labelY = Math.min(Math.max(y, labelY + labelHeight), frame.bottom - (ends.length - 1 - i) * labelHeight);
    Object.assign(context, { fillStyle: color, textAlign: "left", font: `${strong ? 600 : 400} 12px ${getThemeValue("sans")}` });
    context.fillText(truncateMiddle(label, 26), frame.right + 12, labelY, margin.right - 16);
  });
}
