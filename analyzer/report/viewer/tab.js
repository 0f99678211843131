// One view's table and chart. It keeps its order, filter and measure while the range changes.

import { sum } from "./bins.js";
import { FORMATS, balance, histogram, matrix } from "./charts.js";
import { make } from "./markup.js";
import { Table } from "./table.js";
import { duration } from "./units.js";

/** @import { BinRange, Summed, View } from "./bins.js" */
/** @import { Cell } from "./ordering.js" */

export class Tab {
  chart = make("div", { className: "chart" });
  #cells = make("div");
  #measure = make("select", { ariaLabel: "Colour by" });
  /** @type {Summed[]} */
  #rows = [];

  /** @param {View} view */
  constructor(view) {
    const { shape, heads, columns } = view;
    const names = columns.map(([head]) => head);
    this.view = view;
    this.powers = shape === "histograms" ? powersOf(view) : [];
    if (shape === "histograms") {
      const [shortest, longest] = [this.powers[0], this.powers[this.powers.length - 1] + 1];
      names.push("mean", `lengths from ${duration(2 ** shortest)} to ${duration(2 ** longest)}`);
    }
    const cost = heads.length + names.indexOf(names.includes("time") ? "time" : "waiting");
    const order = shape === "balance" || shape === "classes" ? undefined : { column: cost, isDescending: true };
    this.table = new Table([...heads, ...names], heads.length, order);
    if (shape === "matrix") {
      this.#measure.append(...names.map((name) => make("option", { selected: name === "bytes" }, [name])));
      this.#measure.addEventListener("change", () => this.#drawChart());
      this.chart.append(this.#measure, this.#cells);
    }
  }

  /** @param {BinRange} range */
  show(range) {
    const rows = (this.#rows = sum(this.view, range));
    this.table.show(this.view.shape === "histograms" ? this.#histograms() : rows.map((row) => this.#cellsOf(row)));
    this.#drawChart();
  }

  #drawChart() {
    const { view } = this;
    if (view.shape === "balance") this.chart.replaceChildren(...balance(view, this.#rows));
    if (view.shape === "matrix") this.#cells.replaceChildren(...matrix(view, this.#rows, this.#measure.selectedIndex));
  }

  /**
   * @param {{labels: string[], values: number[]}} row
   * @returns {Cell[]}
   */
  #cellsOf({ labels, values }) {
    const numbers = this.view.columns.map(([, unit], at) => ({ text: FORMATS[unit](values[at]), value: values[at] }));
    return [...labels.map((text) => ({ text })), ...numbers];
  }

  #histograms() {
    /** @type {Map<string, Summed[]>} */
    const byPath = new Map();
    this.#rows.forEach((row) => byPath.set(row.labels[0], [...(byPath.get(row.labels[0]) ?? []), row]));
    return [...byPath].map(([path, rows]) => {
      const [calls, time] = [0, 1].map((column) => rows.reduce((total, row) => total + row.values[column], 0));
      const longest = Math.max(...rows.map((row) => row.at[0]));
      return [
        ...this.#cellsOf({ labels: [path], values: [calls, time] }),
        { text: duration(time / calls), value: time / calls },
        { text: "", value: longest, draw: () => histogram(rows, this.powers) },
      ];
    });
  }
}

/**
 * The histograms' columns, as log₂ of nanoseconds: from the shortest call in the whole run to the longest.
 * @param {View} view
 */
function powersOf({ rows }) {
  const found = [...new Set(rows.map((row) => row.at[0]))];
  const least = Math.min(...found);
  return Array.from({ length: Math.max(...found) - least + 1 }, (_, index) => least + index);
}
