// Handles wheel, pointer and keyboard events on the timeline.

import { element } from "./markup.js";
import { HEAD_PX, LEAST_DRAG_PX } from "./viewport.js";

/** @import { Guide } from "./guide.js" */
/** @import { Viewer } from "./viewer.js" */

const ZOOM_PER_WHEEL_PX = 1.003;
const WHEEL_LINE_PX = 32;
const ZOOM_PER_KEY = 1.4;
const PAN_PER_KEY_PX = 90;

export class Controls {
  /** @type {{x: number, y: number, measures: boolean, hasMoved: boolean} | undefined} */
  #drag;

  /**
   * @param {Viewer} viewer
   * @param {Guide} guide
   */
  constructor(viewer, guide) {
    const { canvas, scroller } = viewer;
    this.viewer = viewer;
    this.guide = guide;
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerdown", ({ button, pointerId, shiftKey, offsetX: x, offsetY: y }) => {
      if (button !== 0) return;
      canvas.setPointerCapture(pointerId);
      this.#drag = { x, y, measures: shiftKey || y < HEAD_PX, hasMoved: false };
    });
    canvas.addEventListener("pointerup", () => {
      if (!this.#drag || this.#drag.hasMoved) return;
      if (this.#drag.measures) viewer.measured = undefined;
      viewer.busyUntil(this.#drag.measures ? Promise.resolve() : guide.click(this.#drag));
    });
    canvas.addEventListener("lostpointercapture", () => (this.#drag = undefined));
    canvas.addEventListener("pointerleave", () => {
      viewer.pointer = undefined;
      viewer.redraw();
    });
    addEventListener("keydown", (event) => this.#key(event));
    scroller.addEventListener("scroll", () => viewer.redraw());
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { view } = this.viewer;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // Over the names, or with nothing left to zoom out to, the wheel scrolls as it does elsewhere.
    const isAtLimit = !isSideways && event.deltaY > 0 && view.length >= view.extent.until - view.extent.from;
    if (event.offsetX < view.left || (isAtLimit && !event.ctrlKey)) return;
    if (isSideways) view.pan(event.deltaX * unit);
    else view.zoom(ZOOM_PER_WHEEL_PX ** (event.deltaY * unit), event.offsetX);
    event.preventDefault();
    this.viewer.redraw();
  }

  /** @param {PointerEvent} event */
  #move({ offsetX: x, offsetY: y }) {
    const [{ viewer }, drag] = [this, this.#drag];
    if (drag) drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) >= LEAST_DRAG_PX;
    if (drag?.hasMoved && drag.measures) {
      const [from, until] = [Math.min(x, drag.x), Math.max(x, drag.x)].map((edge) => viewer.view.timeAt(edge));
      viewer.measured = { from, until };
    } else if (drag?.hasMoved) {
      viewer.view.pan(drag.x - x);
      viewer.scroller.scrollTop += drag.y - y;
      Object.assign(drag, { x, y });
    }
    viewer.pointer = drag?.hasMoved ? undefined : { x, y };
    viewer.redraw();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { viewer, guide } = this;
    const { view, pointer, selected } = viewer;
    const [hasFocus, key] = [event.target === viewer.canvas, event.key.toLowerCase()];
    const isTyping = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select");
    // Without focus, only character keys act, and only while the pointer is over the timeline.
    const isForTimeline = !isTyping && (hasFocus || (pointer && key.length === 1));
    if (event.ctrlKey || event.metaKey || event.altKey || !isForTimeline) return;
    const { from, until } = selected ?? view;
    const x = pointer?.x ?? view.xOf((from + until) / 2);
    /** @type {Record<string, (() => unknown) | undefined>} */
    const actions = {
      w: () => view.zoom(1 / ZOOM_PER_KEY, x),
      s: () => view.zoom(ZOOM_PER_KEY, x),
      a: () => view.pan(-PAN_PER_KEY_PX),
      d: () => view.pan(PAN_PER_KEY_PX),
      0: () => viewer.showWholeRun(),
      f: () => [viewer.measured ?? selected].forEach((span) => span && view.show(span, viewer.measured ? 0 : 1)),
      m: () => (viewer.measured = viewer.measured ? undefined : selected),
      "/": () => element("#search").focus(),
      arrowup: () => guide.stepRow(-1),
      arrowdown: () => guide.stepRow(1),
      arrowleft: () => guide.stepCall(true),
      arrowright: () => guide.stepCall(false),
      enter: () => guide.toggle(),
      escape: () => {
        viewer.measured = viewer.cursor = undefined;
        guide.deselect();
      },
    };
    const action = actions[key];
    if (!action) return;
    event.preventDefault();
    viewer.busyUntil(Promise.resolve(action()));
  }
}
