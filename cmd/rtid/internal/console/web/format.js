const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const collator = new Intl.Collator("en", { numeric: true });

/** Puts "radar 2" before "radar 10". */
export const compareByName = (/** @type {{name: string}} */ a, /** @type {{name: string}} */ b) => collator.compare(a.name, b.name);

/** @param {number | Admin.Count} n */
export const formatCount = (n) => (Number(n) > 0 && Number(n) < 0.001 ? "<0.001" : compact.format(Number(n)));

/** @param {number} n @param {string} noun */
export const formatCountWithNoun = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | Admin.Count} n */
export function formatBytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, Number(n))) / 3));
  return `${formatCount(Number(n) / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * Formats a wall-clock duration.
 * @param {number} seconds
 */
export function formatAge(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/**
 * Formats a logical time with enough digits to distinguish values that differ by step.
 * @param {number} seconds
 * @param {number} step
 */
export function formatInstant(seconds, step) {
  const size = Math.max(Math.abs(seconds), step);
  const [unit, scale] = size >= 1 || seconds === 0 ? ["s", 1] : size >= 1e-3 ? ["ms", 1e3] : size >= 1e-6 ? ["µs", 1e6] : ["ns", 1e9];
  const digits = Math.min(9, Math.max(0, -Math.floor(Math.log10(step * scale) + 1e-9)));
  return `${Number((seconds * scale).toFixed(digits))}${unit}`;
}

/**
 * Returns NaN for a missing time or the final time, which cannot be plotted.
 * @param {Admin.Time | undefined} time
 */
export const toSeconds = (time) => (time && time.text !== "final" ? Number(time.seconds) : NaN);

/**
 * A logical time is never rounded, because one step may change only its last digit.
 * @param {Admin.Time | undefined} time
 */
export const formatTime = (time) => time?.text ?? "–";

/** @param {number} speed simulated seconds for each real one */
export const formatSpeed = (speed) => `${compact.format(speed)}×`;

/** @param {string} name qualified */
export const shortenClassName = (name) => name.replace(/^HLA(object|interaction)Root\./, "");

/**
 * Shortens text in the middle, because similar names usually differ at the end.
 * @param {string} text
 * @param {number} maxLength in code points
 */
export function truncateMiddle(text, maxLength) {
  const characters = [...text], headLength = Math.floor(maxLength / 3);
  return characters.length > maxLength ? `${characters.slice(0, headLength).join("")}…${characters.slice(headLength + 1 - maxLength).join("")}` : text;
}

/** @param {{timestampOrder: boolean, bestEffort: boolean}} delivery */
export const formatDeliveryMode = (delivery) => `${delivery.timestampOrder ? "timestamp order" : "receive order"}, ${delivery.bestEffort ? "best effort" : "reliable"}`;

/** @param {string} query @param {string[]} texts */
export const matchesQuery = (query, ...texts) => texts.some((text) => text.toLowerCase().includes(query.trim().toLowerCase()));

/**
 * Rows of 8 bytes, in hexadecimal and ASCII.
 * @param {string} base64
 */
export function formatHexDump(base64) {
  const rows = atob(base64).match(/[^]{1,8}/g) ?? [];
  const formatHex = (/** @type {string} */ row) => [...row].map((c) => c.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");
  return rows.map((row) => `${formatHex(row).padEnd(23)}  ${row.replace(/[^ -~]/g, ".")}`).join("\n");
}
