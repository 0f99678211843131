// Draws frames as boxes with callers above callees, and lets the pointer and the keys move among them.

import { make } from "./markup.js";
import { showTooltip } from "./panel.js";

/** @import { Box } from "./stacks.js" */
/** @typedef {Box & {name: string, className: string, lines: string[]}} Drawn `lines` are its tooltip. */

/** Narrower boxes have no room for a letter. */
const LEAST_LABELLED_WIDTH = 0.02;

export class Icicle {
  /** @type {Drawn[]} Depth first. */
  #boxes = [];
  /** The frame that the keys act on. */
  #current = 0;

  /**
   * @param {HTMLElement} tree
   * @param {(frame: number) => void} zoom
   */
  constructor(tree, zoom) {
    this.tree = tree;
    this.zoom = zoom;
    for (const type of ["pointerleave", "focusout"]) tree.addEventListener(type, () => showTooltip(undefined, 0, 0));
  }

  /** @param {Drawn[]} boxes */
  draw(boxes) {
    const hadFocus = this.tree.contains(document.activeElement);
    this.#boxes = boxes;
    this.tree.style.setProperty("--rows", String(Math.max(0, ...boxes.map(({ depth }) => depth + 1))));
    this.tree.replaceChildren(...boxes.map((box, index) => this.#item(box, index)));
    const current = this.#itemAt(Math.max(boxes.findIndex(({ frame }) => frame === this.#current), 0));
    if (current) current.tabIndex = 0;
    if (hadFocus) current?.focus();
  }

  /** @type {(index: number) => HTMLElement | undefined} */
  #itemAt = (index) => /** @type {HTMLElement} */ (this.tree.children[index]);

  /**
   * @param {Drawn} box
   * @param {number} index
   */
  #item({ frame, depth, left, width, name, className, lines }, index) {
    const about = { role: "treeitem", ariaLevel: depth + 1, ariaLabel: lines.join("; "), className, tabIndex: -1 };
    const item = make("div", about, width >= LEAST_LABELLED_WIDTH ? [name] : []);
    Object.assign(item.style, { left: `${100 * left}%`, width: `${100 * width}%` });
    item.style.setProperty("--depth", String(depth));
    item.onclick = () => this.zoom(frame);
    item.onpointermove = ({ clientX, clientY }) => showTooltip(lines, clientX, clientY);
    item.onkeydown = (event) => this.#press(event, index);
    item.onfocus = () => {
      this.#current = frame;
      this.tree.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
      item.tabIndex = 0;
      const { left, bottom } = item.getBoundingClientRect();
      if (item.matches(":focus-visible")) showTooltip(lines, left, bottom);
    };
    return item;
  }

  /**
   * @param {KeyboardEvent} event
   * @param {number} index
   */
  #press(event, index) {
    const [boxes, { frame, depth }] = [this.#boxes, this.#boxes[index]];
    /** @param {number} wanted */
    const before = (wanted) => boxes.findLastIndex((box, other) => other < index && box.depth === wanted);
    const widestCallee = () => {
      let widest = -1;
      for (let other = index + 1; boxes[other]?.depth > depth; other++) {
        if (widest < 0 || boxes[other].width > boxes[widest].width) widest = other;
      }
      return widest;
    };
    /** @param {number} other */
    const go = (other) => this.#itemAt(other)?.focus();
    const action = {
      ArrowUp: () => go(before(depth - 1)),
      ArrowDown: () => go(widestCallee()),
      ArrowLeft: () => go(before(depth)),
      ArrowRight: () => go(boxes.findIndex((box, other) => other > index && box.depth === depth)),
      Enter: () => this.zoom(frame),
      Escape: () => this.zoom(0),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
