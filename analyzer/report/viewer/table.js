// A table that sorts by a click on a column heading and filters as one types.

import { make } from "./markup.js";
import { arrange, valueOf } from "./ordering.js";
import { count } from "./units.js";

/** @import { Cell, Order } from "./ordering.js" */

const ROWS_SHOWN = 200;

export class Table {
  /** @type {Cell[][]} */
  #rows = [];
  #filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  #rowCount = make("span", { className: "note" });
  #body = make("tbody");

  /**
   * @param {string[]} heads
   * @param {number} labels How many of the first columns are text.
   * @param {Order} [order]
   */
  constructor(heads, labels, order) {
    this.order = order;
    this.heads = heads.map((head, column) => {
      const onclick = () => this.#sortBy(column, column >= labels);
      return make("th", { className: column < labels ? "label" : "" }, [make("button", { onclick }, [head])]);
    });
    const table = make("table", {}, [make("thead", {}, [make("tr", {}, this.heads)]), this.#body]);
    this.elements = [this.#filter, this.#rowCount, make("div", { className: "scroll" }, [table])];
    this.#filter.addEventListener("input", () => this.#draw());
  }

  /** @param {Cell[][]} rows */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /**
   * @param {number} column
   * @param {boolean} isNumber
   */
  #sortBy(column, isNumber) {
    this.order = { column, isDescending: this.order?.column === column ? !this.order.isDescending : isNumber };
    this.#draw();
  }

  #draw() {
    const { order } = this;
    const direction = order?.isDescending ? "descending" : "ascending";
    this.heads.forEach((head, column) => (head.ariaSort = column === order?.column ? direction : null));
    const rows = arrange(this.#rows, this.#filter.value, order);
    const most = order ? rows.reduce((most, row) => Math.max(most, row[order.column].value ?? 0), 0) : 0;
    const shown = rows.slice(0, ROWS_SHOWN);
    /** @type {(cell: Cell, column: number) => HTMLElement} */
    const draw = (cell, column) => drawCell(cell, column === order?.column ? most : 0);
    this.#body.replaceChildren(...shown.map((row) => make("tr", {}, row.map(draw))));
    const all = this.#rows.length;
    const rowCount = shown.length < all ? `${count(shown.length)} of ${count(all)} rows` : "";
    this.#rowCount.textContent = all ? rowCount : "Nothing in this range.";
  }
}

/**
 * @param {Cell} cell
 * @param {number} most If not 0, the cell gets a bar for its share of this.
 */
function drawCell({ text, value, draw }, most) {
  const element = make("td", {}, [draw?.() ?? text]);
  element.className = value === undefined ? "label" : most && !draw ? "share" : "";
  if (value !== undefined) element.dataset.value = String(value);
  if (value !== undefined && most) element.style.setProperty("--share", `${(100 * value) / most}%`);
  return element;
}

/**
 * Replaces one of the page's static tables with a `Table`. The first column must be the label.
 * @param {HTMLTableElement} plain
 */
export function makeSortable(plain) {
  const [heads, ...rows] = Array.from(plain.rows, (row) => Array.from(row.cells, (cell) => cell.textContent ?? ""));
  const table = new Table(heads, 1);
  table.show(rows.map((row) => row.map((text, column) => ({ text, value: column ? valueOf(text) : undefined }))));
  plain.replaceWith(make("div", { className: "rows" }, table.elements));
}
