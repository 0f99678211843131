// Shows the tooltip, and the details panel beneath the timeline.

import { element, make } from "./markup.js";

const TOOLTIP_GAP_PX = 14;

/**
 * @param {string[] | undefined} lines
 * @param {number} x In the window, as is `y`.
 * @param {number} y
 */
export function showTooltip(lines, x, y) {
  const tooltip = element("#tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  if (tooltip.textContent !== lines.join("\n")) tooltip.textContent = lines.join("\n");
  tooltip.style.left = `${beside(x, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${beside(y, tooltip.offsetHeight, innerHeight)}px`;
}

/**
 * Where a box starts along one axis: after the pointer if there is room, else before it.
 * @type {(pointer: number, size: number, room: number) => number}
 */
const beside = (pointer, size, room) =>
  pointer + size + 2 * TOOLTIP_GAP_PX < room ? pointer + TOOLTIP_GAP_PX : Math.max(pointer - TOOLTIP_GAP_PX - size, 0);

/**
 * @param {string[]} lines If empty, the panel is hidden.
 * @param {{label: string, action: () => void}[]} [buttons]
 * @param {number} [chainIndex] That wait chain's text and source lines are copied from the top of the page.
 */
export function showDetails(lines, buttons = [], chainIndex = undefined) {
  const [heading, ...rest] = lines;
  const text = make("p", {}, [`${heading}\n${rest.join(" · ")}`]);
  const links = buttons.map(({ label, action }) => make("button", { type: "button", onclick: action }, [label]));
  const account = document.querySelector(`.account [data-account="${chainIndex}"]`)?.cloneNode(true);
  element("#details").replaceChildren(text, ...links, account ?? "");
  element("#details").hidden = lines.length === 0;
}

/** @param {unknown} error */
export function showFailure(error) {
  console.error(error);
  const failure = element("#failure");
  failure.textContent = `The timeline could not be read (${error}). Copy the report again, or try a newer browser.`;
  failure.hidden = false;
}
