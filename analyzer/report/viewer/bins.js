// Sums the time bins of a view over a range. `analyzer/analysis/src/bins/` fills the bins.

import { duration } from "./units.js";

/** @typedef {"count" | "ns" | "bytes"} Unit */
/** @typedef {{labels: string[], at: number[], cells: number[]}} BinnedRow */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} note
 * @property {"profile" | "balance" | "matrix" | "classes" | "histograms"} shape
 * @property {string[]} heads
 * @property {[head: string, unit: Unit][]} columns
 * @property {BinnedRow[]} rows `cells` holds, for each bin that is not empty, its number and a value for each column.
 */

/** @typedef {{origin: number, edges: number[], isWhole: boolean, views: View[]}} Bins */
/** @typedef {{first: number, end: number}} BinRange */
/** @typedef {{labels: string[], at: number[], values: number[]}} Summed */

/**
 * The bins that a time range touches, and at least one. A range that touches all of them also gets the extra
 * bin after the last edge, which holds start-up and shut-down.
 * @param {number[]} edges
 * @param {number} fromNs
 * @param {number} toNs
 * @returns {BinRange}
 */
export function snap(edges, fromNs, toNs) {
  const bins = edges.length - 1;
  const first = edges.slice(1, bins).filter((edge) => edge <= fromNs).length;
  const end = Math.max(edges.slice(0, bins).filter((edge) => edge < toNs).length, first + 1);
  return { first, end: first === 0 && end === bins ? bins + 1 : end };
}

/** @type {(bins: Pick<Bins, "origin" | "edges">, range: BinRange) => string} */
export function describeBins({ origin, edges }, { first, end }) {
  const [from, to] = [first, Math.min(end, edges.length - 1)].map((edge) => edges[edge] - origin);
  const [start, stop] = [from, to].map((ns) => (ns / 1e9).toFixed(9).replace(/\.?0+$/, ""));
  return `The ${duration(to - from)} of whole bins around the timeline’s view: --from ${start} --to ${stop}`;
}

/**
 * The rows that have anything in the range.
 * @param {Pick<View, "rows" | "columns" | "shape">} view
 * @param {BinRange} range
 * @returns {Summed[]}
 */
export function sum({ rows, columns, shape }, { first, end }) {
  const summed = rows.map(({ labels, at, cells }) => {
    const values = columns.map(() => 0);
    for (let cell = 0; cell < cells.length && cells[cell] < end; cell += columns.length + 1) {
      if (cells[cell] >= first) values.forEach((_, column) => (values[column] += cells[cell + 1 + column]));
    }
    return { labels, at, values };
  });
  // As in the summary, a pair is in the matrix once it has a message.
  return summed.filter(({ values }) => (shape === "matrix" ? values[0] > 0 : values.some((value) => value > 0)));
}
