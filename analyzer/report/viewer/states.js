// What samples say of a lane's time outside MPI. Each span of its samples has a function, a state and perhaps a file.

import { spanAt, spansIn } from "./spans.js";
import { intersection, isEmpty } from "./viewport.js";

/** @import { Manifest, Span } from "./manifest.js" */
/** @import { Spans } from "./spans.js" */

/**
 * The parts of a gap between calls in which the state stays the same.
 * @param {Pick<Manifest, "trackStates">} manifest
 * @param {Spans | undefined} samples
 * @param {Span} gap
 */
export function statesIn({ trackStates }, samples, gap) {
  /** @type {(Span & {activity: number})[]} */
  const parts = [];
  if (!samples) return parts;
  for (let [row, end] = spansIn(samples, gap); row < end; row++) {
    const [span, [activity]] = [intersection(spanAt(samples, row), gap), trackStates[samples.number[row]]];
    const last = parts.at(-1);
    if (last?.activity === activity && last.until === span.from) last.until = span.until;
    else if (!isEmpty(span)) parts.push({ ...span, activity });
  }
  return parts;
}

/**
 * As in "write_restart, in I/O on restart.bin".
 * @param {Pick<Manifest, "activities" | "trackNames" | "trackStates">} manifest
 * @param {number} number Of a span of samples.
 */
export function describeSample({ activities, trackNames, trackStates }, number) {
  const [name, [activity, file]] = [trackNames[number], trackStates[number]];
  return `${name && `${name}, `}${activities[activity].label}${file && ` on ${file}`}`;
}

/**
 * The colour of text that can be read on a state's colour.
 * @type {(manifest: Pick<Manifest, "activities">, activity: number) => string}
 */
export const inkOn = ({ activities }, activity) => (activities[activity].colour === "files" ? "on-waiting" : "ink");
