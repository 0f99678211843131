// Draws a scene's rows, with the time axis, the iterations and the strip of all ranks above them.

import { callsIn, firstAtLeast } from "./chunk.js";
import { isStuck, siteOf } from "./describe.js";
import { MARGIN_PX, TEXT_PX } from "./pen.js";
import { commonest, spanAt, spansIn } from "./spans.js";
import { inkOn, statesIn } from "./states.js";
import { instant } from "./units.js";
import { HEAD_PX, STRIP, intersection, isEmpty } from "./viewport.js";

/** @import { Matches } from "./finder.js" */
/** @import { Pen } from "./pen.js" */
/** @import { Row, Rows } from "./rows.js" */
/** @import { ExactPart, LaneScene, Scene, TrackScene } from "./scene.js" */
/** @import { Spans } from "./spans.js" */

const TICK_GAP_PX = 120;
const INDENT_PX = 12;
const WIDEST_NAME_PX = 220;
const LEAST_LABELLED_PX = 48;
const LEAST_ITERATION_PX = 10;

export class Painter {
  /** @type {Matches | undefined} */
  matches;

  /**
   * @param {Pen} pen
   * @param {Rows} rows
   */
  constructor(pen, rows) {
    this.pen = pen;
    this.rows = rows;
    this.view = pen.view;
  }

  /** The width that the rows' names need. */
  labelsWidth() {
    /** @param {Row} row */
    const size = (row) => row.label.length + 2 * row.indent;
    const longest = this.rows.list.reduce((one, next) => (size(next) >= size(one) ? next : one));
    const width = this.pen.widthOf(longest.label) + (longest.indent + 1) * INDENT_PX + 20;
    return Math.ceil(Math.max(Math.min(width, WIDEST_NAME_PX), this.pen.widthOf("iterations") + 16));
  }

  /**
   * Leaves the pen clipped to the rows' bars.
   * @param {Scene} scene
   */
  paint(scene) {
    const { pen, view } = this;
    const { context } = pen;
    pen.begin();
    [...scene.lanes, ...scene.groups].forEach((it) => pen.bar(it.raster, view.topOf(it.index), view.barHeight));
    context.clearRect(0, 0, view.width, HEAD_PX);
    this.#axis();
    if (scene.iterations) this.#iterations(scene.iterations);
    if (scene.strip) pen.text("all ranks", MARGIN_PX, STRIP.top + STRIP.height / 2, "faint");
    if (scene.strip) pen.bar(scene.strip, STRIP.top, STRIP.height);
    const [first, end] = view.visibleLanes;
    for (let index = first; index < end; index++) this.#name(this.rows.list[index], index);
    context.rect(view.left, HEAD_PX - 1, view.width, view.height);
    context.clip();
    scene.lanes.forEach((lane) => this.#annotate(lane));
    scene.tracks.forEach((track) => this.#track(track));
  }

  #axis() {
    const { pen, view } = this;
    const { origin } = this.rows.manifest;
    const { step, offsets } = view.ticks(origin, TICK_GAP_PX);
    const largest = Math.max(...offsets.map(Math.abs));
    pen.context.fillStyle = pen.colour("faint");
    for (const offset of offsets) {
      const [x, label] = [Math.round(view.xOf(origin + offset)), instant(offset, step, largest)];
      pen.context.fillRect(x, 4, 1, 14);
      if (x + 5 + pen.widthOf(label) < view.width) pen.text(label, x + 5, 11, "faint");
    }
  }

  /** @param {Spans} iterations */
  #iterations(iterations) {
    const { pen, view } = this;
    const [[first, end], top, height] = [spansIn(iterations, view), STRIP.top - 16, 14];
    pen.text("iterations", MARGIN_PX, top + height / 2, "faint");
    // Where they are too close to tell apart, they are drawn in groups of 10, 100 and so on.
    const every = 10 ** Math.max(Math.ceil(Math.log10(((end - first) * LEAST_ITERATION_PX) / view.plotWidth)), 0);
    for (let row = first; row < end; row++) {
      if (iterations.number[row] % every !== 0) continue;
      const last = Math.min(row + every, iterations.until.length) - 1;
      const [until, numbers] = [iterations.until[last], new Set([iterations.number[row], iterations.number[last]])];
      const [x, width] = pen.across(intersection({ from: iterations.from[row], until }, view));
      pen.context.fillStyle = pen.colour("faint");
      if (iterations.from[row] >= view.from) pen.context.fillRect(Math.round(x), top + 5, 1, height - 5);
      if (width > 20) pen.label([[...numbers].join("–")], [x, top, width, height], "faint");
    }
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  #name({ label, indent, key }, index) {
    const { pen, view } = this;
    const [x, top] = [MARGIN_PX + indent * INDENT_PX, view.topOf(index)];
    const y = top + view.barHeight / 2;
    if (y < HEAD_PX || index % Math.ceil((TEXT_PX + 2) / view.laneHeight) !== 0) return;
    if (key) pen.text(this.rows.open.has(key) ? "▾" : "▸", x, y, "ink");
    pen.label([label], [x + INDENT_PX - 5, top - 1, view.left - x, view.barHeight], key ? "ink" : "faint");
  }

  /** @param {LaneScene} scene */
  #annotate(scene) {
    const { pen, view } = this;
    const { context } = pen;
    if (isEmpty(scene.lane)) pen.label(["no trace"], pen.box(view, scene.index), "faint");
    if (scene.lane.lost) {
      context.fillStyle = `${pen.colour("card")}99`;
      context.fillRect(...pen.box(scene.lane.lost, scene.index));
    }
    context.fillStyle = pen.colour("faint");
    for (const span of scene.coarse) {
      const [left, top, width, height] = pen.box(span, scene.index);
      const y = top + height + Math.floor((view.laneHeight - height) / 3);
      for (let x = left; x < left + width; x += 8) context.fillRect(x, y, Math.min(4, left + width - x), 1);
    }
    if (this.matches) scene.exact.forEach((part) => this.#fadeOthers(part, scene.index));
    if (view.barHeight > TEXT_PX) scene.exact.forEach((part) => this.#labelCalls(part, scene));
  }

  /**
   * Fades everything but the calls that the search matches.
   * @param {ExactPart} part
   * @param {number} row
   */
  #fadeOthers(part, row) {
    const { pen, view } = this;
    const [{ calls, argumentSets }, [first, end]] = [part.chunk, callsIn(part.chunk, part)];
    pen.context.fillStyle = `${pen.colour("card")}c0`;
    let from = part.from;
    for (let call = first; call <= end; call++) {
      if (call < end && !this.matches?.sites[argumentSets.site[calls.argumentSet[call]]]) continue;
      const until = call < end ? calls.start[call] : part.until;
      if (until - from > view.nsPerPx) pen.context.fillRect(...pen.box({ from, until }, row));
      from = calls.end[call] + view.nsPerPx;
    }
  }

  /**
   * Labels the calls, and the states between them, that are wide enough. A state gets its most sampled function.
   * A call's label goes on its wait or on its transfer, whichever is wider.
   * @param {ExactPart} part
   * @param {LaneScene} scene
   */
  #labelCalls(part, { index, lane, samples }) {
    const { pen, view } = this;
    const [{ calls, waits }, { manifest }] = [part.chunk, this.rows];
    const [[first, end], shortestNs] = [callsIn(part.chunk, part), LEAST_LABELLED_PX * view.nsPerPx];
    for (let call = first; call <= end; call++) {
      const [from, until] = [calls.end[call - 1] ?? Infinity, calls.start[call] ?? part.until];
      const states = until - from >= shortestNs ? statesIn(manifest, samples, intersection({ from, until }, view)) : [];
      for (const state of states.filter((it) => it.until - it.from >= shortestNs)) {
        const name = manifest.trackNames[commonest(samples, state) ?? -1];
        if (name) pen.label([name], pen.box(state, index), inkOn(manifest, state.activity));
      }
      if (call === end || calls.end[call] - calls.start[call] < shortestNs) continue;

      const wait = firstAtLeast(waits.call, call);
      const lastWait = firstAtLeast(waits.call, call + 1) - 1;
      const transfer = { from: lastWait < wait ? calls.start[call] : waits.until[lastWait], until: calls.end[call] };
      const waiting = { from: waits.from[wait], until: waits.until[wait] };
      const [transferBox, waitingBox] = [transfer, waiting].map((span) => pen.box(intersection(span, view), index));
      const isInWait = lastWait >= wait && waitingBox[2] > transferBox[2];
      const site = siteOf(manifest, part.chunk, call);
      const ending = isStuck(lane, calls.start[call]) ? ": never returned" : "";
      const texts = [site.join(" ") + ending, site[0] + ending, site[0].replace("MPI_", "")];
      pen.label(texts, isInWait ? waitingBox : transferBox, isInWait ? "on-waiting" : "card");
    }
  }

  /** @param {TrackScene} scene */
  #track({ index, spans }) {
    const { pen, view } = this;
    const [[first, end], { manifest }] = [spansIn(spans, view), this.rows];
    pen.context.fillStyle = pen.colour("page");
    pen.context.fillRect(...pen.box(view, index));
    for (let row = first, drawnUntil = -Infinity; row < end; row++) {
      if (spans.until[row] < drawnUntil) continue;
      drawnUntil = spans.until[row] + view.nsPerPx;
      const [number, box] = [spans.number[row], pen.box(intersection(spanAt(spans, row), view), index)];
      const [x, y, width, height] = box;
      const isFaded = this.matches && !this.matches.names[number];
      const activity = manifest.trackStates.at(number)?.[0];
      const colour = activity === undefined ? `amount-${1 + (number % 2)}` : manifest.activities[activity].colour;
      pen.context.fillStyle = pen.colour(colour) + (isFaded ? "40" : "");
      pen.context.fillRect(x, y, Math.max(width - 1, 1), height);
      const [name, ink] = [manifest.trackNames[number], activity === undefined ? "ink" : inkOn(manifest, activity)];
      if (name && width > LEAST_LABELLED_PX / 2) pen.label([name], box, ink);
    }
  }
}
