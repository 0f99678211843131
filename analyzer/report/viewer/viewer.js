// The timeline's state, and the drawing of one frame from it.

import { Blocks } from "./blocks.js";
import { decodeChunk } from "./chunk.js";
import { describeRow, describeStrip, describeView } from "./describe.js";
import { element } from "./markup.js";
import { drawChain, drawCollectives, drawMeasure, drawPath } from "./overlay.js";
import { Overview } from "./overview.js";
import { Painter } from "./painter.js";
import { showFailure, showTooltip } from "./panel.js";
import { Pen } from "./pen.js";
import { Rows } from "./rows.js";
import { compose } from "./scene.js";
import { decodeSpans } from "./spans.js";
import { HEAD_PX, Viewport, isEmpty } from "./viewport.js";

/** @import { CallEntry, Manifest, Span } from "./manifest.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Source } from "./source.js" */

const SPARE_BLOCKS = 256;

export class Viewer extends EventTarget {
  canvas = /** @type {HTMLCanvasElement} */ (element("#lanes canvas"));
  scroller = element("#lanes");
  /** @type {CallEntry | undefined} */
  selected;
  /** @type {number | undefined} The row that the keys act on. */
  cursor;
  /** @type {number | undefined} The wait chain that is shown. */
  chainIndex;
  /** @type {Span | undefined} */
  measured;
  /** @type {{x: number, y: number} | undefined} On the canvas, while it hovers there. */
  pointer;
  /** @type {Set<string>} The layers that are switched off. */
  hidden = new Set();
  /** @type {Scene | undefined} As last drawn. */
  scene;
  #isFrameRequested = false;
  #tasks = 0;

  /**
   * @param {Source} source
   * @param {Manifest} manifest
   */
  constructor(source, manifest) {
    super();
    const redraw = () => this.redraw();
    const options = { spare: SPARE_BLOCKS, onReady: redraw, onError: showFailure };
    this.manifest = manifest;
    this.chunks = new Blocks(source, decodeChunk, options);
    this.tiles = new Blocks(source, (bytes) => bytes, options);
    this.spans = new Blocks(source, decodeSpans, options);
    this.rows = new Rows(manifest);
    this.view = new Viewport(manifest.extent, 1);
    this.pen = new Pen(this.canvas, manifest, this.view);
    this.painter = new Painter(this.pen, this.rows);
    this.overview = new Overview(/** @type {HTMLCanvasElement} */ (element("#overview")), this, this.view, redraw);
    element("#viewer").hidden = false;
    this.layOut();
    new ResizeObserver(redraw).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** Call this after the rows have changed. */
  layOut() {
    const { rows, view } = this;
    rows.build();
    view.setLanes(rows.list.length, rows.grouping !== "ranks" || rows.open.size > 0);
    view.left = this.painter.labelsWidth();
    element("#all-lanes").style.height = `${view.fullHeight}px`;
    this.canvas.style.height = "0";
    this.redraw();
  }

  showWholeRun() {
    const { window, extent } = this.manifest;
    this.view.show(isEmpty(window) ? extent : window);
    this.redraw();
  }

  /** @param {number} row */
  moveCursor(row) {
    const { scroller, view } = this;
    const [top, room] = [row * view.laneHeight, scroller.clientHeight - HEAD_PX - view.laneHeight];
    if (top < scroller.scrollTop || top > scroller.scrollTop + room) scroller.scrollTop = top - room / 2;
    this.cursor = row;
    this.redraw();
  }

  /**
   * The timeline counts as busy until a task ends.
   * @param {Promise<unknown>} task
   */
  async busyUntil(task) {
    this.#tasks++;
    this.redraw();
    await task.catch(showFailure);
    this.#tasks--;
    this.redraw();
  }

  redraw() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    this.canvas.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.#isFrameRequested = false;
      this.#draw();
    });
  }

  /** @param {{x: number, y: number}} point */
  describe({ x, y }) {
    const { view, scene, manifest } = this;
    if (!scene || x < view.left) return undefined;
    if (y < HEAD_PX) return describeStrip(manifest, scene, view.timeAt(x));
    return describeRow(manifest, scene, view.laneAt(y), view.timeAt(x), view.nsPerPx);
  }

  #draw() {
    const { view, scroller } = this;
    Object.assign(view, { width: scroller.clientWidth, height: scroller.clientHeight, scrollTop: scroller.scrollTop });
    this.canvas.style.height = `${view.height}px`;
    const scene = (this.scene = compose(this, view, view.columns));
    this.painter.paint(scene);
    this.#drawOverlay(scene);
    this.overview.paint();
    const caches = [this.chunks, this.tiles, this.spans];
    caches.forEach((cache) => cache.endFrame());
    element("#status").textContent = describeView(this.manifest, view, scene, this.measured);
    this.canvas.ariaBusy = String(this.#tasks > 0 || caches.some((cache) => cache.pending > 0));
    this.dispatchEvent(new Event("draw"));
  }

  /** @param {Scene} scene */
  #drawOverlay(scene) {
    const { pen, rows, view, hidden, pointer, selected, cursor } = this;
    const [{ context }, waitChain] = [pen, this.manifest.chains[this.chainIndex ?? -1]];
    const segments = !hidden.has("path") && this.spans.get(this.manifest.path.block);
    context.strokeStyle = pen.colour("ink");
    if (!hidden.has("collectives")) drawCollectives(pen, scene.collectives);
    if (!hidden.has("messages")) pen.arrows(scene.arrows ?? [], `${pen.colour("ink")}${waitChain ? "60" : "c0"}`, 1);
    if (segments) drawPath(pen, rows, segments);
    if (waitChain) drawChain(pen, rows, waitChain);
    if (this.measured) drawMeasure(pen, this.measured);

    const hovered = pointer && this.describe(pointer);
    const { left, top } = this.canvas.getBoundingClientRect();
    showTooltip(hovered?.lines, left + (pointer?.x ?? 0), top + (pointer?.y ?? 0));
    context.strokeStyle = pen.colour("ink");
    context.lineWidth = 2;
    if (pointer && hovered?.span) context.strokeRect(...pen.box(hovered.span, view.laneAt(pointer.y)));
    if (selected && !waitChain?.chain.length) context.strokeRect(...pen.box(selected, rows.ofLane[selected.lane]));
    context.fillStyle = pen.colour("ink");
    if (cursor !== undefined) context.fillRect(view.left, view.topOf(cursor), 3, view.barHeight);
  }
}
