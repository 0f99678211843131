// The whole run in one bar, with the part in view framed. Dragging the frame pans; dragging elsewhere picks a range.

import { MARGIN_PX, Pen } from "./pen.js";
import { rasterOf } from "./scene.js";
import { LEAST_DRAG_PX, Viewport, contains } from "./viewport.js";

/** @import { Data } from "./scene.js" */

export class Overview {
  /**
   * `offsetNs` is the time from the frame's start to the pointer, if the frame itself is being dragged.
   * @type {{x: number, time: number, offsetNs: number | undefined} | undefined}
   */
  #drag;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Data} data
   * @param {Viewport} view
   * @param {() => void} onChange
   */
  constructor(canvas, data, view, onChange) {
    this.data = data;
    this.view = view;
    this.whole = new Viewport(view.extent, 1);
    this.pen = new Pen(canvas, data.manifest, this.whole);
    canvas.addEventListener("pointerdown", ({ offsetX: x, pointerId }) => {
      const time = this.whole.timeAt(x);
      const isOnFrame = contains(view, time) && view.length < this.whole.length * 0.9;
      this.#drag = { x, time, offsetNs: isOnFrame ? time - view.from : undefined };
      canvas.setPointerCapture(pointerId);
      if (!isOnFrame) view.centre(time);
      onChange();
    });
    canvas.addEventListener("pointermove", ({ offsetX }) => {
      if (!this.#drag || Math.abs(offsetX - this.#drag.x) < LEAST_DRAG_PX) return;
      const [{ time, offsetNs }, now] = [this.#drag, this.whole.timeAt(offsetX)];
      if (offsetNs === undefined) view.show({ from: Math.min(time, now), until: Math.max(time, now) });
      else view.centre(now - offsetNs + view.length / 2);
      onChange();
    });
    canvas.addEventListener("lostpointercapture", () => (this.#drag = undefined));
  }

  paint() {
    const { pen, view, whole, data } = this;
    const { context } = pen;
    const { window, everyone } = data.manifest;
    Object.assign(whole, { left: view.left, width: view.width, height: context.canvas.clientHeight });
    // Start-up can dwarf the run, so it shows only as far as the view reaches into it.
    if (!this.#drag) whole.show({ from: Math.min(window.from, view.from), until: Math.max(window.until, view.until) });
    pen.begin();
    pen.text("whole run", MARGIN_PX, whole.height / 2, "faint");
    everyone.forEach((group) => pen.bar(rasterOf(data, group, whole, whole.columns), 0, whole.height));
    const [left, width] = pen.across(view);
    context.fillStyle = `${pen.colour("card")}b0`;
    context.fillRect(whole.left, 0, left - whole.left, whole.height);
    context.fillRect(left + width, 0, whole.width, whole.height);
    context.strokeStyle = pen.colour("ink");
    context.strokeRect(left + 0.5, 0.5, Math.max(width - 1, 1), whole.height - 1);
  }
}
