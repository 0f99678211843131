// Numbers as people read them, in the manner of the rest of the report.

/** @typedef {[size: number, name: string][]} Units Largest first. */

/** @type {Units} */
const TIME = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
/** @type {Units} */
const DATA = [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];

/** @type {(units: Units, value: number) => Units[number]} */
const unitFor = (units, value) => units.find(([size]) => Math.abs(value) >= 0.9995 * size) ?? units[units.length - 1];

/** @type {(units: Units, value: number) => string} */
function threeDigits(units, value) {
  const [size, name] = unitFor(units, value);
  const scaled = value / size;
  return `${scaled.toFixed(size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2)} ${name}`;
}

/** @param {number} ns */
export const duration = (ns) => threeDigits(TIME, ns);

/** @param {number} size */
export const bytes = (size) => threeDigits(DATA, size);

/** @param {number} number */
export const count = (number) => number.toLocaleString("en-US");

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(share < 0.0095 ? 1 : 0)}%`;

/**
 * As in "60% waiting", the largest first. Activities with one label count together.
 * @param {{label: string}[]} activities
 * @param {(activity: number) => number} shareOf
 * @param {(share: number) => string} ending
 */
export function shareLines(activities, shareOf, ending = () => "") {
  /** @type {Map<string, number>} */
  const shares = new Map();
  activities.forEach(({ label }, activity) => shares.set(label, (shares.get(label) ?? 0) + shareOf(activity)));
  return [...shares]
    .filter(([, share]) => share >= 0.005)
    .sort((one, other) => other[1] - one[1])
    .map(([label, share]) => `${percent(share)} ${label}${ending(share)}`);
}

/**
 * A time with enough digits to tell it from one `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 * @param {number} largestNs Sets the unit, so that neighbouring times share one.
 */
export function instant(ns, stepNs, largestNs = ns) {
  const [size, name] = unitFor(TIME, largestNs);
  const decimals = Math.max(Math.ceil(Math.log10(size / Math.max(stepNs, 1)) - 1e-9), 0);
  return `${(ns / size).toFixed(decimals).replace("-", "−")} ${name}`;
}
