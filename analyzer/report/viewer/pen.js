// Drawing primitives for the timeline's canvases: text, stacked bars and arrows.

import { clamp } from "./viewport.js";

/** @import { Manifest, Span } from "./manifest.js" */
/** @import { Raster } from "./raster.js" */
/** @import { Arrow } from "./scene.js" */
/** @import { Viewport } from "./viewport.js" */

export const TEXT_PX = 12;
/** Keeps names clear of the focus ring. */
export const MARGIN_PX = 4;
const FONT = `${TEXT_PX}px system-ui, sans-serif`;
const HATCH_PX = 7;
const ARROWHEAD_PX = 8;

export class Pen {
  /** @type {Record<string, string>} Cached, since reading the style sheet is slow. */
  #colours = {};
  /** @type {Uint32Array[]} By activity: plain and hatched. */
  #pixels = [];
  #image = new ImageData(1, 1);

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Manifest} manifest
   * @param {Viewport} view
   */
  constructor(canvas, manifest, view) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.font = FONT;
    this.manifest = manifest;
    this.view = view;
    this.style = getComputedStyle(canvas);
  }

  /** Clears the canvas for a frame. */
  begin() {
    const { context, view } = this;
    const [width, height] = [view.width, view.height].map((length) => Math.round(length * devicePixelRatio));
    if (context.canvas.width === width && context.canvas.height === height) context.reset();
    else Object.assign(context.canvas, { width, height });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    context.textBaseline = "middle";
    this.#colours = {};
    this.#pixels = this.manifest.activities.map(({ colour }, activity) => {
      const brightnesses = [1, activity === this.manifest.waiting ? 0.86 : 1];
      return Uint32Array.from(brightnesses, (brightness) => pixelOf(this.colour(colour), brightness));
    });
  }

  /** @param {string} name */
  colour(name) {
    return (this.#colours[name] ??= this.style.getPropertyValue(`--${name}`).trim());
  }

  /** @param {string} text */
  widthOf(text) {
    return this.context.measureText(text).width;
  }

  /** @type {(text: string, x: number, y: number, colour: string) => void} */
  text = (text, x, y, colour) => {
    this.context.fillStyle = this.colour(colour);
    this.context.fillText(text, x, y);
  };

  /**
   * Writes the first of `texts` that fits the box. If none does, truncates the last, provided that 8 letters fit.
   * @param {string[]} texts
   * @param {Box} box
   * @param {string} colour
   */
  label(texts, [x, y, width, height], colour) {
    const [room, last] = [width - 10, texts[texts.length - 1]];
    let text = texts.find((it) => this.widthOf(it) < room);
    const letters = text ? 0 : Math.floor((last.length * room) / this.widthOf(last)) - 2;
    if (letters >= 8) text = `${last.slice(0, letters)}…`;
    if (text) this.text(text, x + 5, y + height / 2 + 1, colour);
  }

  /** @param {Span} span */
  across({ from, until }) {
    const { view } = this;
    // Far beyond its edges, a canvas loses precision.
    const [left, right] = [from, until].map((time) => clamp(view.xOf(time), view.left - 4, view.width + 4));
    return [left, right - left];
  }

  /**
   * @param {Span} span
   * @param {number} row
   * @returns {Box}
   */
  box(span, row) {
    const [left, width] = this.across(span);
    return [left, this.view.topOf(row), width, this.view.barHeight];
  }

  /**
   * Stacks each column's shares from the bottom. Waiting is hatched, so that it differs by more than colour.
   * @param {Raster} raster
   * @param {number} top
   * @param {number} height
   */
  bar({ columns, shares }, top, height) {
    const scale = devicePixelRatio;
    const [rows, period] = [Math.ceil(height * scale), Math.round(HATCH_PX * scale)];
    if (this.#image.width !== columns || this.#image.height !== rows) this.#image = new ImageData(columns, rows);
    const [pixels, stacked] = [new Uint32Array(this.#image.data.buffer).fill(0), new Float32Array(columns)];
    const hatchPx = 1.5 * scale;
    for (let activity = 0; activity < shares.length; activity++) {
      const [own, plain, hatched] = [shares[activity], this.#pixels[activity][0], this.#pixels[activity][1]];
      for (let column = 0; column < columns; column++) {
        if (own[column] === 0) continue;
        const bottom = rows - ((stacked[column] * rows + 0.5) | 0);
        stacked[column] += own[column];
        for (let row = Math.max(rows - ((stacked[column] * rows + 0.5) | 0), 0); row < bottom; row++) {
          pixels[row * columns + column] = hatched !== plain && (row + column) % period < hatchPx ? hatched : plain;
        }
      }
    }
    this.context.putImageData(this.#image, Math.round(this.view.left * scale), Math.round(top * scale));
  }

  /**
   * @param {Arrow[]} arrows
   * @param {string} style
   * @param {number} width
   */
  arrows(arrows, style, width) {
    const { context, view } = this;
    const [shafts, heads] = [new Path2D(), new Path2D()];
    const headPx = Math.min(ARROWHEAD_PX, view.laneHeight / 2) * Math.sqrt(width);
    for (const { fromRow, sent, toRow, arrived } of arrows) {
      // Off-centre, so that arrows miss the labels and a rank's message to itself stays visible.
      const inset = (toRow >= fromRow ? 0.2 : -0.2) * view.barHeight;
      const [x0, y0] = [view.xOf(sent), view.topOf(fromRow) + view.barHeight / 2 + inset];
      const [x1, y1] = [view.xOf(arrived), view.topOf(toRow) + view.barHeight / 2 - inset];
      const angle = Math.atan2(y1 - y0, x1 - x0);
      const [left, right] = [x0, x1].map((x) => clamp(x, -view.width, 2 * view.width));
      shafts.moveTo(left, left === x0 ? y0 : y0 + (left - x0) * Math.tan(angle));
      shafts.lineTo(right, right === x1 ? y1 : y1 + (right - x1) * Math.tan(angle));
      heads.moveTo(x1, y1);
      for (const side of [angle - 0.4, angle + 0.4]) {
        heads.lineTo(x1 - headPx * Math.cos(side), y1 - headPx * Math.sin(side));
      }
    }
    context.strokeStyle = context.fillStyle = style;
    context.lineWidth = width;
    context.stroke(shafts);
    context.fill(heads);
  }
}

/**
 * @param {string} colour As `#rrggbb`.
 * @param {number} brightness
 */
function pixelOf(colour, brightness) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16) * brightness);
  return new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0];
}

/** @typedef {[x: number, y: number, width: number, height: number]} Box */
