// Navigation: moves the view to a finding, a call, a message's other end, the next match of a search.

import { describeCall, linksOf } from "./describe.js";
import { Finder, matchesOf } from "./finder.js";
import { element } from "./markup.js";
import { showDetails } from "./panel.js";
import { clamp, intersection, isEmpty } from "./viewport.js";

/** @import { Link } from "./describe.js" */
/** @import { Hit } from "./finder.js" */
/** @import { CallEntry, Span } from "./manifest.js" */
/** @import { Source } from "./source.js" */
/** @import { Viewer } from "./viewer.js" */

const NOT_HELD = "This file does not hold the calls here.";

export class Guide {
  query = "";
  /** @type {Hit | undefined} */
  #hit;

  /**
   * @param {Source} source
   * @param {Viewer} viewer
   */
  constructor(source, viewer) {
    this.viewer = viewer;
    this.finder = new Finder(source, viewer.manifest);
  }

  /** @param {number} chainIndex */
  async showWaitChain(chainIndex) {
    const { viewer } = this;
    const waitChain = viewer.manifest.chains[chainIndex];
    if (!waitChain) return;
    this.#reveal(waitChain.chain.flatMap(({ lane, late }) => [lane, late]));
    viewer.view.show(waitChain.call, 1);
    viewer.canvas.focus({ preventScroll: true });
    await this.select(waitChain.call, chainIndex);
    element("#timeline").scrollIntoView({ block: "start" });
  }

  /**
   * @param {CallEntry} call
   * @param {number} [chainIndex]
   */
  async select({ lane, from, until }, chainIndex) {
    const { viewer } = this;
    this.#reveal([lane]);
    const selected = (viewer.selected = { lane, from, until });
    viewer.chainIndex = chainIndex;
    viewer.moveCursor(viewer.rows.ofLane[lane]);
    const found = await this.finder.callAt(lane, (from + until) / 2);
    if (viewer.selected !== selected) return;
    if (!found) return showDetails([NOT_HELD], [], chainIndex);
    const { lines } = describeCall(viewer.manifest, viewer.manifest.lanes[lane], found.chunk, found.call);
    /** @param {Link} link */
    const button = (link) => ({ label: link.label, action: () => viewer.busyUntil(this.#follow(link)) });
    showDetails(lines, linksOf(found.chunk, found.call).map(button), chainIndex);
  }

  /** @param {string[]} [lines] To show in the details panel instead. */
  deselect(lines = []) {
    this.viewer.selected = this.viewer.chainIndex = undefined;
    showDetails(lines);
    this.viewer.redraw();
  }

  /** @param {{x: number, y: number}} point */
  async click(point) {
    const { view, rows } = this.viewer;
    const [index, description] = [view.laneAt(point.y), this.viewer.describe(point)];
    const row = rows.list[index];
    if (row) this.viewer.cursor = index;
    if (point.x < view.left || row?.group) return this.toggle();
    if (description?.isCall && description.span && row.lane !== undefined) {
      return this.select({ ...description.span, lane: row.lane });
    }
    return this.deselect(description?.lines);
  }

  /** Folds or unfolds the cursor's row. */
  toggle() {
    const { viewer } = this;
    const key = viewer.rows.list[viewer.cursor ?? -1]?.key;
    if (key) viewer.rows.toggle(key);
    viewer.layOut();
  }

  /** @param {number} rows */
  async stepRow(rows) {
    const { viewer } = this;
    const { list } = viewer.rows;
    const row = clamp(viewer.cursor === undefined ? 0 : viewer.cursor + rows, 0, list.length - 1);
    viewer.moveCursor(row);
    this.deselect([list[row].label]);
  }

  /** @param {boolean} isBack */
  async stepCall(isBack) {
    const { rows, cursor, selected, view, manifest } = this.viewer;
    const { lane } = rows.list[cursor ?? 0] ?? {};
    if (lane === undefined) return;
    const edges = selected?.lane === lane ? selected : intersection(manifest.lanes[lane], view);
    const time = isBack === (edges === selected) ? edges.from : edges.until;
    const found = await this.finder.callAt(lane, isBack ? time : time + 0.5, isBack);
    if (found) await this.#goTo(found);
  }

  /** @param {string} query */
  search(query) {
    const { viewer } = this;
    [this.query, this.#hit] = [query, undefined];
    const matches = query && this.#rankInQuery() === undefined ? matchesOf(viewer.manifest, query) : undefined;
    const matchesNothing = matches && !matches.sites.includes(true) && !matches.names.includes(true);
    viewer.painter.matches = matches;
    element("#found").textContent = matchesNothing ? "Nothing has that name." : "";
    viewer.redraw();
  }

  async nextMatch() {
    const { viewer, query } = this;
    const [rank, { matches }] = [this.#rankInQuery(), viewer.painter];
    const lanes = viewer.rows.ranks.get(rank ?? -1)?.lanes;
    if (lanes) {
      this.#reveal(lanes.slice(0, 1));
      viewer.moveCursor(viewer.rows.ofLane[lanes[0]]);
      return this.deselect([`rank ${rank}`]);
    }
    /** @param {Pick<Hit, "from" | "order">} after */
    const next = (after) => matches && this.finder.next(matches, after, () => this.query === query);
    const last = this.#hit ?? { from: viewer.view.from, order: -1 };
    const hit = (await next(last)) ?? (await next({ from: 0, order: -1 }));
    if (this.query !== query) return undefined;
    element("#found").textContent = hit ? "Enter finds the next." : "This file holds no match.";
    this.#hit = hit;
    if (hit?.lane !== undefined) return this.#goTo({ ...hit, lane: hit.lane });
    if (!hit?.track) return undefined;
    viewer.rows.reveal(hit.track.rank, true);
    viewer.layOut();
    viewer.moveCursor(viewer.rows.list.findIndex((row) => row.track === hit.track));
    this.#bringIntoView((viewer.measured = { from: hit.from, until: hit.until }));
    return this.deselect();
  }

  #rankInQuery() {
    const digits = /^(?:rank\s*)?(\d+)$/i.exec(this.query)?.[1];
    return digits === undefined ? undefined : Number(digits);
  }

  /** @param {Link} link */
  async #follow({ rank, thread, time, isEnd }) {
    const { manifest, rows, view, canvas } = this.viewer;
    const all = rows.ranks.get(rank)?.lanes ?? [];
    const lanes = all.filter((lane) => thread === undefined || manifest.lanes[lane].thread === thread);
    const calls = await Promise.all(lanes.map((lane) => this.finder.callAt(lane, isEnd ? time : time + 0.5)));
    const call = calls.find((it) => (isEnd ? it?.until : it?.from) === time) ?? calls[0];
    canvas.focus({ preventScroll: true });
    if (call) return this.#goTo(call);
    this.#reveal(lanes);
    if (lanes.length > 0) this.viewer.moveCursor(rows.ofLane[lanes[0]]);
    view.centre(time);
    return this.deselect([NOT_HELD]);
  }

  /** @param {CallEntry} call */
  #goTo(call) {
    this.#bringIntoView(call);
    return this.select(call);
  }

  /** @param {Span} span */
  #bringIntoView(span) {
    const { view, scene } = this.viewer;
    // In a crowded view, a short call would be lost among its neighbours.
    const isCrowded = !scene?.arrows || scene.lanes.length === 0 || scene.lanes.some((it) => it.binned.length > 0);
    if (isCrowded && span.until - span.from < view.nsPerPx) view.show(span, 20);
    else if (isEmpty(intersection(span, view))) view.centre(span.from);
  }

  /** @param {number[]} lanes */
  #reveal(lanes) {
    const { rows, manifest } = this.viewer;
    const folded = lanes.filter((lane) => rows.list[rows.ofLane[lane]].lane !== lane);
    folded.forEach((lane) => rows.reveal(manifest.lanes[lane].rank, manifest.lanes[lane].thread > 0));
    if (folded.length > 0) this.viewer.layOut();
  }
}
