// Draws on top of the rows: collectives, the critical path, a wait chain, and the measured interval.

import { firstAtLeast } from "./chunk.js";
import { spanAt, spansIn } from "./spans.js";
import { duration } from "./units.js";
import { HEAD_PX, clamp, intersection, isEmpty } from "./viewport.js";

/** @import { Span, WaitChain } from "./manifest.js" */
/** @import { Pen } from "./pen.js" */
/** @import { Rows } from "./rows.js" */
/** @import { CollectiveExits } from "./scene.js" */
/** @import { Spans } from "./spans.js" */

/** With more segments of the critical path in view, the vertical lines between them would hide the rows. */
const MOST_JOINED_SEGMENTS = 60;
/** The lines of collectives closer together than this could not be told apart. */
const LEAST_COLLECTIVE_GAP_PX = 12;

/** @type {(pen: Pen, collectives: CollectiveExits[]) => void} */
export function drawCollectives({ context, view }, collectives) {
  context.beginPath();
  const times = collectives.map((exits) => exits[0].time);
  for (const exits of collectives) {
    const near = times.filter((time) => Math.abs(time - exits[0].time) < LEAST_COLLECTIVE_GAP_PX * view.nsPerPx);
    if (near.length > 2) continue;
    exits.forEach(({ row, time }, member) => {
      const x = clamp(view.xOf(time), -view.width, 2 * view.width);
      context[member > 0 ? "lineTo" : "moveTo"](x, view.topOf(row) + view.barHeight / 2);
    });
  }
  context.lineWidth = 1;
  context.setLineDash([2, 2]);
  context.stroke();
  context.setLineDash([]);
}

/**
 * Underlines the row that the critical path is on.
 * @type {(pen: Pen, rows: Rows, segments: Spans) => void}
 */
export function drawPath(pen, rows, segments) {
  const { context, view } = pen;
  const [[first, end], thickness] = [spansIn(segments, view), view.laneHeight > 16 ? 3 : 2];
  const areJoined = end - first <= MOST_JOINED_SEGMENTS;
  /** @param {number} segment */
  const yOf = (segment) => view.topOf(rows.ofLane[segments.number[segment]]) + view.barHeight;
  context.fillStyle = pen.colour("ink");
  for (let segment = first; segment < end; ) {
    const [[x, width], y] = [pen.across(spanAt(segments, segment)), yOf(segment)];
    context.fillRect(x, y, Math.max(width, 1), thickness);
    const from = segments.from[segment];
    if (areJoined && segments.until[segment - 1] === from) context.fillRect(x - 0.25, y, 0.5, yOf(segment - 1) - y);
    // Of the segments within one pixel, only the first is drawn.
    segment = areJoined ? segment + 1 : Math.max(segment + 1, firstAtLeast(segments.until, from + view.nsPerPx));
  }
}

/**
 * Frames each wait, numbered as in the text, with an arrow to its end from the late rank.
 * @type {(pen: Pen, rows: Rows, waitChain: WaitChain) => void}
 */
export function drawChain(pen, { ofLane }, { chain }) {
  const { context, view } = pen;
  const ends = chain.map(({ until }, link) => until - (chain[0].until === until ? link * 14 * view.nsPerPx : 0));
  const arrows = chain.map(({ lane, late }, link) => {
    return { fromRow: ofLane[late], sent: ends[link], toRow: ofLane[lane], arrived: ends[link] };
  });
  pen.arrows(arrows, pen.colour("card"), 5);
  pen.arrows(arrows, pen.colour("stuck"), 3);
  chain.forEach((wait, link) => {
    const [x, y, width, height] = pen.box(wait, ofLane[wait.lane]);
    context.lineWidth = 2;
    context.strokeRect(x, y, width, height);
    if (isEmpty(intersection(wait, view))) return;
    const [left, middle] = [Math.max(x - 20, view.left), y + height / 2];
    context.fillStyle = pen.colour("stuck");
    context.fillRect(left, middle - 7, 18, 14);
    pen.text(String(link + 1), left + 9 - pen.widthOf(String(link + 1)) / 2, middle + 1, "card");
  });
}

/** @type {(pen: Pen, span: Span) => void} */
export function drawMeasure(pen, span) {
  const { context, view } = pen;
  if (isEmpty(intersection(span, view))) return;
  const [[left, width], text] = [pen.across(span), duration(span.until - span.from)];
  context.fillStyle = `${pen.colour("ink")}20`;
  context.fillRect(left, 0, width, view.height);
  context.fillStyle = pen.colour("ink");
  [left, left + width].forEach((x) => context.fillRect(x - 0.5, 0, 1, view.height));
  const room = pen.widthOf(text) + 12;
  const x = clamp(left + (width - room) / 2, view.left, view.width - room);
  context.fillRect(x, HEAD_PX, room, 18);
  pen.text(text, x + 6, HEAD_PX + 10, "card");
}
