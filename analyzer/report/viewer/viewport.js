// The timeline's geometry: which times and lanes are in view, and where. Lengths are CSS pixels on the canvas.

/** @import { Span } from "./manifest.js" */

/** Above the lanes lie the time axis, the iterations and the strip of all ranks. */
export const HEAD_PX = 72;
export const STRIP = { top: 36, height: 26 };
/** A shorter movement is a click, not a drag. */
export const LEAST_DRAG_PX = 3;
const SHORTEST_NS = 20;
const LANE_PX = { least: 8, named: 19, most: 40, all: 480 };

export class Viewport {
  /** Where the lanes begin, after their labels. */
  left = 0;
  width = 1;
  height = 1;
  scrollTop = 0;
  lanes = 0;
  laneHeight = 0;

  /**
   * @param {Span} extent How far the view may go.
   * @param {number} lanes
   */
  constructor(extent, lanes) {
    this.extent = extent;
    this.from = extent.from;
    this.until = extent.until;
    this.setLanes(lanes, false);
  }

  /**
   * @param {number} lanes
   * @param {boolean} areAllNamed Each must be high enough for its name.
   */
  setLanes(lanes, areAllNamed) {
    this.lanes = lanes;
    this.laneHeight = clamp(Math.floor(LANE_PX.all / lanes), areAllNamed ? LANE_PX.named : LANE_PX.least, LANE_PX.most);
  }

  /** The plot's width in the screen's own pixels. */
  get columns() {
    return Math.ceil(this.plotWidth * devicePixelRatio);
  }

  get length() {
    return this.until - this.from;
  }

  get plotWidth() {
    return Math.max(this.width - this.left, 1);
  }

  get nsPerPx() {
    return this.length / this.plotWidth;
  }

  get fullHeight() {
    return HEAD_PX + this.lanes * this.laneHeight;
  }

  /** A lane's height without the space below it. */
  get barHeight() {
    return Math.round(this.laneHeight * 0.7);
  }

  /** The first lane in view, and the one after the last. */
  get visibleLanes() {
    const end = Math.ceil((this.scrollTop + this.height - HEAD_PX) / this.laneHeight);
    return [Math.floor(this.scrollTop / this.laneHeight), Math.min(end, this.lanes)];
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + (time - this.from) / this.nsPerPx;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - this.left) * this.nsPerPx;
  }

  /** @param {number} lane */
  topOf(lane) {
    return HEAD_PX + lane * this.laneHeight - this.scrollTop;
  }

  /** @param {number} y */
  laneAt(y) {
    return y < HEAD_PX ? -1 : Math.floor((y - HEAD_PX + this.scrollTop) / this.laneHeight);
  }

  /**
   * Shows a span, with `margin` times its length on either side.
   * @param {Span} span
   */
  show({ from, until }, margin = 0) {
    this.#place((from + until) / 2, 0.5, (until - from) * (1 + 2 * margin));
  }

  /**
   * Keeps the time under `x` in place.
   * @param {number} factor Below 1 zooms in.
   * @param {number} x
   */
  zoom(factor, x) {
    const fraction = clamp((x - this.left) / this.plotWidth, 0, 1);
    this.#place(this.from + fraction * this.length, fraction, this.length * factor);
  }

  /** @param {number} time */
  centre(time) {
    this.#place(time, 0.5, this.length);
  }

  /** @param {number} px Positive goes later. */
  pan(px) {
    this.#place(this.from + px * this.nsPerPx, 0, this.length);
  }

  /**
   * The ticks of the time axis: round times in view, counted from `origin`.
   * @param {number} origin
   * @param {number} leastGapPx
   */
  ticks(origin, leastGapPx) {
    const least = Math.max(leastGapPx * this.nsPerPx, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
    const first = Math.ceil((this.from - origin) / step);
    const length = Math.floor((this.until - origin) / step) - first + 1;
    return { step, offsets: Array.from({ length }, (_, index) => (first + index) * step) };
  }

  /**
   * Puts `time` at a fraction of the width, as far as the extent allows.
   * @param {number} time
   * @param {number} fraction
   * @param {number} wantedLength
   */
  #place(time, fraction, wantedLength) {
    const length = clamp(wantedLength, SHORTEST_NS, this.extent.until - this.extent.from);
    this.from = clamp(time - fraction * length, this.extent.from, this.extent.until - length);
    this.until = this.from + length;
  }
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @type {(one: Span, other: Span) => Span} */
export const intersection = (one, other) => ({
  from: Math.max(one.from, other.from),
  until: Math.min(one.until, other.until),
});

/** @type {(span: Span) => boolean} */
export const isEmpty = (span) => span.until <= span.from;

/** @type {(span: Span, time: number) => boolean} */
export const contains = (span, time) => span.from <= time && time <= span.until;
