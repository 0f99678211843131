// The charts of the views: stacked columns, histograms and the matrix.

import { make } from "./markup.js";
import { bytes, count, duration } from "./units.js";

/** @import { Summed, View } from "./bins.js" */

export const FORMATS = { count, ns: duration, bytes };
const SHADES = 5;
const MOST_COLUMNS = 512;

/** @type {(values: number[]) => number} */
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/** @type {(keys: [colour: string, label: string][]) => HTMLElement} */
export const legend = (keys) =>
  make("ul", { className: "legend" }, keys.map(([className, label]) => make("li", { className }, [label])));

/** @type {(view: View, row: Summed) => string} */
const tooltipOf = ({ heads, columns }, { labels, values }) =>
  [
    heads.map((head, index) => `${head} ${labels[index]}`).join(", "),
    ...columns.map(([head, unit], index) => `${head}: ${FORMATS[unit](values[index])}`),
  ].join("\n");

/**
 * @param {{title: string, parts: number[]}[]} stacks
 * @param {string[]} colours Of the parts, from the bottom.
 * @param {string} ariaLabel
 */
function columns(stacks, colours, ariaLabel) {
  const tallest = largest(stacks.map(({ parts }) => parts.reduce((sum, part) => sum + part)));
  /** @type {(part: number, index: number) => HTMLElement} */
  const drawPart = (part, index) => {
    const box = make("i", { className: colours[index] });
    box.style.height = part > 0 ? `max(1px, ${(100 * part) / tallest}%)` : "0";
    return box;
  };
  const drawn = stacks.map(({ title, parts }) => make("div", { title }, parts.map(drawPart)));
  return make("div", { className: "columns", role: "img", ariaLabel }, drawn);
}

/** @type {(view: View, rows: Summed[]) => HTMLElement[]} */
export function balance(view, rows) {
  // Where several ranks share a column, it shows the one with the most time outside MPI.
  const step = Math.ceil(rows.length / MOST_COLUMNS);
  const stacks = [];
  for (let first = 0; first < rows.length; first += step) {
    const row = rows.slice(first, first + step).reduce((a, b) => (b.values[0] > a.values[0] ? b : a));
    const [outside, inMpi, waiting] = row.values;
    stacks.push({ title: tooltipOf(view, row), parts: [outside, waiting, inMpi - waiting] });
  }
  /** @type {[string, string][]} */
  const keys = [["computing", "outside MPI"], ["waiting", "waiting"], ["point-to-point", "the rest of MPI"]];
  const note = step > 1 ? [make("p", { className: "note" }, [`A column is the busiest of ${step} rows.`])] : [];
  return [columns(stacks, keys.map(([colour]) => colour), "Time by rank"), legend(keys), ...note];
}

/**
 * @param {Summed[]} rows Of one call path.
 * @param {number[]} powers Each column's log₂ of nanoseconds. All call paths use the same, so that they line up.
 */
export function histogram(rows, powers) {
  const stacks = powers.map((power) => {
    const calls = rows.find((row) => row.at[0] === power)?.values[0] ?? 0;
    return { title: `${duration(2 ** power)} to ${duration(2 ** (power + 1))}: ${count(calls)}`, parts: [calls] };
  });
  const nonEmpty = stacks.filter(({ parts }) => parts[0] > 0).map(({ title }) => title);
  return columns(stacks, ["point-to-point"], nonEmpty.join("; "));
}

/** @type {(view: View, rows: Summed[], column: number) => HTMLElement[]} */
export function matrix(view, rows, column) {
  const [head, unit] = view.columns[column];
  const side = largest(view.rows.flatMap((row) => row.at)) + 1;
  const most = largest(rows.map((row) => row.values[column]));
  const limits = Array.from({ length: SHADES }, (_, shade) => Math.floor((most * (shade + 1)) / SHADES));
  const cells = rows.map((row) => {
    const shade = limits.filter((limit) => limit < row.values[column]).length;
    const cell = make("i", { className: `amount-${Math.min(shade + 1, SHADES)}`, title: tooltipOf(view, row) });
    cell.style.gridArea = `${row.at[0] + 1} / ${row.at[1] + 1}`;
    return cell;
  });
  const grid = make("div", { className: "cells", role: "img", ariaLabel: `Matrix of ${head}` }, cells);
  grid.style.gridTemplate = `repeat(${side}, 1fr) / repeat(${side}, 1fr)`;
  /** @type {[string, string][]} */
  const keys = limits.map((limit, shade) => [`amount-${shade + 1}`, `up to ${FORMATS[unit](limit)}`]);
  const axes = make("p", { className: "note" }, ["Senders from the top, receivers from the left."]);
  return [grid, legend(keys.filter((_, shade) => limits[shade] !== limits[shade - 1])), axes];
}
