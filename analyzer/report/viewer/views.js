// Everything under the timeline: the views that follow its range, and the page's own tables and figures.

import { describeBins, snap } from "./bins.js";
import { element, make } from "./markup.js";
import { offerToSave } from "./saving.js";
import { embeddedSource, readFirstBlock } from "./source.js";
import { Tab } from "./tab.js";
import { makeSortable } from "./table.js";

/** @import { Bins } from "./bins.js" */

/** @param {string} selector */
const part = (selector) => element(`#views ${selector}`);

class Views {
  #chosen = 0;

  /** @param {Bins} bins */
  constructor(bins) {
    this.bins = bins;
    this.range = snap(bins.edges, 0, Infinity);
    this.tabs = bins.views.map((view) => new Tab(view));
    this.buttons = bins.views.map(({ title }, index) =>
      make("button", { role: "tab", onclick: () => this.choose(index) }, [title]),
    );
    part("[role=tablist]").append(...this.buttons);
    part("[role=tablist]").addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step) return;
      this.choose((this.#chosen + step + this.buttons.length) % this.buttons.length);
      this.buttons[this.#chosen].focus();
    });
  }

  /** @param {number} chosen */
  choose(chosen) {
    const { view, chart, table } = this.tabs[(this.#chosen = chosen)];
    this.buttons.forEach((button, index) => {
      Object.assign(button, { ariaSelected: String(index === chosen), tabIndex: index === chosen ? 0 : -1 });
    });
    part("#view").ariaLabel = view.title;
    part("#view > .note").textContent = view.note;
    part(".chart").replaceWith(chart);
    part(".rows").replaceChildren(...table.elements);
    this.#draw();
  }

  /** @param {{fromNs: number, toNs: number}} times */
  follow({ fromNs, toNs }) {
    const range = snap(this.bins.edges, fromNs, toNs);
    if (range.first === this.range.first && range.end === this.range.end) return;
    this.range = range;
    this.#draw();
  }

  #draw() {
    this.tabs[this.#chosen].show(this.range);
    part("#views-range").textContent = this.#describeRange();
  }

  #describeRange() {
    const isAll = this.bins.isWhole && this.range.end === this.bins.edges.length;
    if (isAll) return "The whole run, with start-up and shut-down. Zoom to narrow it.";
    return describeBins(this.bins, this.range);
  }
}

document.querySelectorAll("figure").forEach(offerToSave);
document.querySelectorAll("[data-table]").forEach((card) => {
  card.addEventListener("toggle", () => card.querySelectorAll("table").forEach(makeSortable), { once: true });
});

const ready = readFirstBlock(embeddedSource(part("#bins").textContent ?? "")).then((/** @type {Bins} */ bins) => {
  if (bins.views.length === 0) return undefined;
  const views = new Views(bins);
  views.choose(0);
  element("#views").hidden = false;
  return views;
});
document.addEventListener("rankscope:range", async (event) => {
  (await ready)?.follow(/** @type {CustomEvent} */ (event).detail);
});
