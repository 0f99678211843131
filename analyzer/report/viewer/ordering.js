// Sorting and filtering the rows of a table.

/** @typedef {{text: string, value?: number, draw?: () => Node}} Cell One without a value is a label. */
/** @typedef {{column: number, isDescending: boolean}} Order */

/** @type {Record<string, number>} */
const SIZES = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 };
const collator = new Intl.Collator("en", { numeric: true });

/**
 * The number by which to sort a text such as "1,024", "3.5 ms" or "12%". A dash sorts lowest.
 * @param {string} text
 */
export function valueOf(text) {
  const [number, unit] = text.replaceAll(",", "").split(" ");
  const value = parseFloat(number) * (SIZES[unit] ?? 1);
  return Number.isNaN(value) ? -1 : value;
}

/**
 * The rows whose labels hold every word of `filter`, in order.
 * @param {Cell[][]} rows
 * @param {string} filter
 * @param {Order | undefined} order
 */
export function arrange(rows, filter, order) {
  const words = filter.toLowerCase().split(/\s+/);
  const kept = rows.filter((row) => {
    const labels = row.filter((cell) => cell.value === undefined).map((cell) => cell.text).join(" ").toLowerCase();
    return words.every((word) => labels.includes(word));
  });
  if (!order) return kept;
  /** @type {(a: Cell, b: Cell) => number} */
  const compare = (a, b) => (a.value === undefined ? collator.compare(a.text, b.text) : a.value - (b.value ?? 0));
  return kept.sort((a, b) => compare(a[order.column], b[order.column]) * (order.isDescending ? -1 : 1));
}
