// The controls around the timeline. Saves their state and the view in the page's URL, and restores them from it.

import { fromHash, toHash } from "./address.js";
import { element } from "./markup.js";

/** @import { Guide } from "./guide.js" */
/** @import { Grouping } from "./rows.js" */
/** @import { Viewer } from "./viewer.js" */

const SETTLE_MS = 150;

export class Toolbar {
  #search = /** @type {HTMLInputElement} */ (element("#search"));
  #grouping = /** @type {HTMLSelectElement} */ (element("#grouping"));
  #layers = Array.from(element(".tools").querySelectorAll("input")).filter((input) => input.type === "checkbox");
  #settleTimer = 0;
  #drawn = "";
  #announced = "";

  /**
   * @param {Viewer} viewer
   * @param {Guide} guide
   */
  constructor(viewer, guide) {
    const { manifest, rows } = viewer;
    this.viewer = viewer;
    this.guide = guide;
    viewer.showWholeRun();
    this.defaultGrouping = rows.grouping;
    this.defaultHash = this.#hash();

    if (manifest.hosts.length > 0) this.#grouping.add(new Option("by host", "hosts"));
    if (manifest.alike.length > 0) this.#grouping.add(new Option("by likeness", "alike"));
    this.#grouping.disabled = this.#grouping.length === 1;
    this.#grouping.addEventListener("change", () => {
      [rows.grouping, viewer.cursor] = [/** @type {Grouping} */ (this.#grouping.value), undefined];
      viewer.layOut();
    });
    this.#layers.forEach((box) => box.addEventListener("change", () => this.#applyLayers()));
    this.#search.addEventListener("input", () => guide.search(this.#search.value.trim()));
    this.#search.addEventListener("keydown", ({ key }) => key === "Enter" && viewer.busyUntil(guide.nextMatch()));
    element("#whole-run").addEventListener("click", () => viewer.showWholeRun());
    manifest.chains.forEach((waitChain, index) => {
      const button = waitChain && element(`[data-chain="${index}"]`);
      const onclick = () => viewer.busyUntil(guide.showWaitChain(index));
      if (button) Object.assign(button, { hidden: false, onclick });
    });
    viewer.addEventListener("draw", () => this.#saveOnceSettled());
    addEventListener("hashchange", () => this.#restore());
    this.#restore();
  }

  #applyLayers() {
    this.viewer.hidden = new Set(this.#layers.filter((box) => !box.checked).map((box) => box.name));
    this.viewer.redraw();
  }

  #hash() {
    const { view, rows, selected, measured, chainIndex, hidden } = this.viewer;
    const layout = { grouping: rows.grouping, open: [...rows.open], top: view.visibleLanes[0], hidden: [...hidden] };
    return toHash({ span: view, selected, measured, chainIndex, query: this.guide.query, ...layout });
  }

  #restore() {
    const { viewer, guide } = this;
    const saved = fromHash(location.hash, viewer.manifest.lanes.length);
    const isOffered = Array.from(this.#grouping.options).some((option) => option.value === saved.grouping);
    this.#grouping.value = viewer.rows.grouping = (isOffered && saved.grouping) || this.defaultGrouping;
    this.#layers.forEach((box) => (box.checked = !saved.hidden.includes(box.name)));
    this.#applyLayers();
    guide.search((this.#search.value = saved.query));
    [viewer.rows.open, viewer.measured, viewer.cursor] = [new Set(saved.open), saved.measured, undefined];
    viewer.layOut();
    viewer.scroller.scrollTop = saved.top * viewer.view.laneHeight;
    if (saved.selected) viewer.busyUntil(guide.select(saved.selected, saved.chainIndex));
    else guide.deselect();
    if (!saved.span) return viewer.showWholeRun();
    viewer.view.show(saved.span);
    return element("#timeline").scrollIntoView();
  }

  #saveOnceSettled() {
    const hash = this.#hash();
    if (hash === this.#drawn) return;
    this.#drawn = hash;
    clearTimeout(this.#settleTimer);
    this.#settleTimer = setTimeout(() => {
      history.replaceState(null, "", hash === this.defaultHash ? location.href.split("#")[0] : hash);
      // Times are those of the manifest: the time axis has its 0 at `origin`.
      const detail = { fromNs: Math.round(this.viewer.view.from), toNs: Math.round(this.viewer.view.until) };
      if (JSON.stringify(detail) === this.#announced) return;
      this.#announced = JSON.stringify(detail);
      document.dispatchEvent(new CustomEvent("rankscope:range", { detail }));
    }, SETTLE_MS);
  }
}
