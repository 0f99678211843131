// Time intervals that each have a number, such as a name's index. `src/timeline/spans.rs` describes the bytes.

import { firstAtLeast, tableReader } from "./chunk.js";

/** @import { Span } from "./manifest.js" */
/** @typedef {ReturnType<typeof decodeSpans>} Spans */

/** @param {Uint8Array} bytes */
export function decodeSpans(bytes) {
  const spans = tableReader(bytes)("from", "until", "number");
  for (let row = 0, now = 0; row < spans.from.length; row++) {
    spans.from[row] = now += spans.from[row];
    spans.until[row] = now += spans.until[row];
  }
  return spans;
}

/**
 * The first row that touches a span, and the one after the last.
 * @type {(spans: Spans, span: Span) => number[]}
 */
export const spansIn = (spans, span) => [firstAtLeast(spans.until, span.from), firstAtLeast(spans.from, span.until)];

/** @type {(spans: Spans, row: number) => Span} */
export const spanAt = (spans, row) => ({ from: spans.from[row], until: spans.until[row] });

/**
 * The number that covers most of a span, if any does.
 * @type {(spans: Spans | undefined, span: Span) => number | undefined}
 */
export function commonest(spans, span) {
  if (!spans) return undefined;
  const [[first, end], times] = [spansIn(spans, span), new Map()];
  for (let row = first; row < end; row++) {
    const shared = Math.min(spans.until[row], span.until) - Math.max(spans.from[row], span.from);
    if (shared > 0) times.set(spans.number[row], shared + (times.get(spans.number[row]) ?? 0));
  }
  return [...times].sort((one, other) => other[1] - one[1])[0]?.[0];
}
