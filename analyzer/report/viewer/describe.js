// The text of the status line, the tooltip and the details panel.

import { firstAtLeast, rowsOf } from "./chunk.js";
import { laneName } from "./rows.js";
import { spanAt, spansIn } from "./spans.js";
import { describeSample } from "./states.js";
import { bytes, count, duration, instant, shareLines } from "./units.js";
import { contains } from "./viewport.js";

/** @import { Chunk, Messages } from "./chunk.js" */
/** @import { Lane, Manifest, Span } from "./manifest.js" */
/** @import { Raster } from "./raster.js" */
/** @import { ExactPart, LaneScene, Scene, TrackScene } from "./scene.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{lines: string[], span?: Span, isCall?: boolean}} Description The first line is the heading. */
/**
 * A link to the start or the end of a call.
 * @typedef {{label: string, rank: number, thread?: number, time: number, isEnd?: boolean}} Link
 */

const MOST_MESSAGES = 4;
const MOST_LINKS = 26;
/** A pointer this close to a call counts as being on it. */
const REACH_PX = 2;

/** @type {(lane: Lane, callStart: number) => boolean} */
export const isStuck = (lane, callStart) => lane.stuck?.from === callStart;

/**
 * @param {Manifest} manifest
 * @param {Viewport} view
 * @param {Scene} scene
 * @param {Span} [measured]
 */
export function describeView({ origin }, view, { lanes, arrows }, measured) {
  const parts = [`Showing ${duration(view.length)} from ${instant(view.from - origin, view.length / 100)}`];
  if (lanes.some((lane) => lane.coarse.length > 0)) parts.push("only shares of time where dashed");
  else if (lanes.some((lane) => lane.binned.length > 0)) parts.push("shares of time; zoom in for calls");
  else parts.push(lanes.length > 0 ? "exact calls" : "shares of time; click a group for its ranks");
  if (!arrows) parts.push("zoom in for messages");
  if (measured) parts.push(`measured ${duration(measured.until - measured.from)}`);
  return parts.join(" · ");
}

/** @type {(manifest: Manifest, scene: Scene, time: number) => Description | undefined} */
export function describeStrip(manifest, { strip, iterations }, time) {
  if (!strip) return undefined;
  const lines = ["All ranks", ...sharesAt(manifest, strip, time, manifest.everyone[0].ranks.length)];
  const [row, end] = iterations ? spansIn(iterations, { from: time, until: time }) : [0, 0];
  if (iterations && row < end) {
    lines.push(`iteration ${count(iterations.number[row])}: ${duration(iterations.until[row] - iterations.from[row])}`);
  }
  return { lines };
}

/** @type {(manifest: Manifest, scene: Scene, row: number, time: number, nsPerPx: number) => Description | undefined} */
export function describeRow(manifest, { lanes, groups, tracks }, row, time, nsPerPx) {
  /** @param {{index: number}} it */
  const isRow = (it) => it.index === row;
  const [lane, sum, track] = [lanes.find(isRow), groups.find(isRow), tracks.find(isRow)];
  if (sum) return { lines: [sum.group.label, ...sharesAt(manifest, sum.raster, time, sum.group.ranks.length)] };
  return lane ? describeAt(manifest, lane, time, nsPerPx) : track && describeTrack(manifest, track, time, nsPerPx);
}

/** @type {(manifest: Manifest, scene: TrackScene, time: number, nsPerPx: number) => Description | undefined} */
function describeTrack(manifest, { track, spans }, time, nsPerPx) {
  const [row, end] = spansIn(spans, { from: time - nsPerPx, until: time + nsPerPx });
  const gaps = track.isPartial ? ["This file holds only part of this row."] : [];
  if (row >= end) return track.isPartial ? { lines: gaps } : undefined;
  const [span, number] = [spanAt(spans, row), spans.number[row]];
  const name = track.depth === null ? `${describeSample(manifest, number)},` : manifest.trackNames[number] ?? "unnamed";
  const [about, kind] = track.depth === null ? ["about ", "sampled"] : ["", "a region"];
  const heading = `${name} for ${about}${duration(span.until - span.from)}`;
  return { lines: [heading, `${kind} on ${laneName(track)}`, ...gaps], span };
}

/**
 * @param {Manifest} manifest
 * @param {LaneScene} scene
 * @param {number} time
 * @param {number} nsPerPx
 * @returns {Description | undefined}
 */
export function describeAt(manifest, scene, time, nsPerPx) {
  const { lane, exact } = scene;
  if (!contains(lane, time)) return undefined;
  const part = exact.find((it) => contains(it, time));
  const description =
    part ? describeExact(manifest, scene, part, time, nsPerPx) : describeShares(manifest, scene, time);
  if (lane.lost && contains(lane.lost, time)) description.lines.push("The trace lacks some calls around here.");
  return description;
}

/** @type {(manifest: Manifest, raster: Raster, time: number, ranks?: number) => string[]} */
function sharesAt({ activities }, raster, time, ranks = 1) {
  const column = Math.min(Math.floor((time - raster.from) * raster.columnsPerNs), raster.columns - 1);
  /** @param {number} share */
  const howMany = (share) => ` (about ${count(Number((share * ranks).toPrecision(2)))} of ${count(ranks)})`;
  return shareLines(activities, (activity) => raster.shares[activity][column], ranks > 1 ? howMany : undefined);
}

/** @type {(manifest: Manifest, scene: LaneScene, time: number) => Description} */
function describeShares(manifest, { lane, raster, coarse }, time) {
  const isCoarse = coarse.some((span) => contains(span, time));
  const hint = isCoarse ? "This file does not hold the calls here." : "Zoom in for the calls.";
  return { lines: [`Shares of time on ${laneName(lane)}`, ...sharesAt(manifest, raster, time), hint] };
}

/** @type {(manifest: Manifest, scene: LaneScene, part: ExactPart, time: number, nsPerPx: number) => Description} */
function describeExact(manifest, { lane, raster, samples }, { chunk, entry }, time, nsPerPx) {
  const { start, end } = chunk.calls;
  const next = firstAtLeast(end, time);
  const [sinceLast, toNext] = [time - (end[next - 1] ?? -Infinity), (start[next] ?? Infinity) - time];
  const nearest = toNext <= sinceLast ? next : next - 1;
  if (Math.min(sinceLast, toNext) <= REACH_PX * nsPerPx) return describeCall(manifest, lane, chunk, nearest);

  const span = { from: end[next - 1], until: start[next] ?? entry.until };
  const lines = [`Outside MPI for ${duration(span.until - span.from)}`, `on ${laneName(lane)}`];
  const [sample, afterSample] = samples ? spansIn(samples, { from: time, until: time }) : [0, 0];
  if (samples && sample < afterSample) lines.push(`sampled here: ${describeSample(manifest, samples.number[sample])}`);
  else lines.push(...sharesAt(manifest, raster, time));
  lines.push(`after ${siteOf(manifest, chunk, next - 1).join(" ")}`);
  if (next < start.length) lines.push(`before ${siteOf(manifest, chunk, next).join(" ")}`);
  return { lines, span };
}

/**
 * A call's function and, if known, where it is called.
 * @type {(manifest: Manifest, chunk: Chunk, call: number) => string[]}
 */
export function siteOf({ sites, callers }, { argumentSets, calls }, call) {
  const [name, , caller] = sites[argumentSets.site[calls.argumentSet[call]]];
  return caller !== null && callers[caller] ? [name, `in ${callers[caller]}`] : [name];
}

/** @type {(manifest: Manifest, lane: Lane, chunk: Chunk, call: number) => Description} */
export function describeCall(manifest, lane, chunk, call) {
  const { calls, argumentSets, waits, polls } = chunk;
  const span = { from: calls.start[call], until: calls.end[call] };
  const [name, ...caller] = siteOf(manifest, chunk, call);
  const argumentSet = calls.argumentSet[call];
  const length = span.until - span.from;
  const lines = [
    `${name} ${isStuck(lane, span.from) ? "never returned: last seen after" : "for"} ${duration(length)}`,
    ...caller,
    `on ${laneName(lane)} at ${instant(span.from - manifest.origin, length / 10)}`,
    ...rowsOf(polls, call).map((row) => `failed polls: ${count(polls.count[row])}`),
    ...rowsOf(waits, call).map((row) => {
      const pattern = manifest.patterns[waits.pattern[row]];
      return `waited ${duration(waits.until[row] - waits.from[row])} for rank ${waits.lateRank[row]} (${pattern})`;
    }),
  ];
  const messages = [...messageLines(chunk, chunk.sent, call), ...messageLines(chunk, chunk.received, call)];
  const [size, comm] = [argumentSets.bytes[argumentSet], argumentSets.comm[argumentSet]];
  if (messages.length === 0 && size > 0) lines.push(`with ${bytes(size)}`);
  if (comm > 0 && manifest.comms[comm]) messages.push(`over ${manifest.comms[comm]}`);
  return { lines: [...lines, ...messages], span, isCall: true };
}

/**
 * The other ends of a call's messages, and the calls that it waited for.
 * @type {(chunk: Chunk, call: number) => Link[]}
 */
export function linksOf({ calls, sent, received, waits }, call) {
  /** @type {(messages: Messages, end: string, timeOf: (flight: number) => number) => Link[]} */
  const ends = (messages, end, timeOf) =>
    rowsOf(messages, call).slice(0, MOST_LINKS).map((row) => {
      const [other, time] = [{ rank: messages.rank[row], thread: messages.thread[row] }, timeOf(messages.flight[row])];
      return { label: `Go to the ${end} on ${laneName(other)}`, ...other, time, isEnd: messages === sent };
    });
  const sends = ends(received, "send", (flight) => calls.end[call] - flight);
  const late = rowsOf(waits, call)
    .map((row) => ({ rank: waits.lateRank[row], time: waits.until[row] }))
    .filter(({ rank, time }) => !sends.some((send) => send.rank === rank && send.time === time))
    .map((link) => ({ ...link, label: `Go to the late call on rank ${link.rank}` }));
  return [...ends(sent, "receive", (flight) => calls.start[call] + flight), ...sends, ...late];
}

/** @type {(chunk: Chunk, messages: Messages, call: number) => string[]} */
function messageLines({ argumentSets, sent }, messages, call) {
  const [verb, direction] = messages === sent ? ["sent", "to"] : ["received", "from"];
  const rows = rowsOf(messages, call);
  const lines = rows.slice(0, MOST_MESSAGES).map((row) => {
    const argumentSet = messages.argumentSet[row];
    const other = laneName({ rank: messages.rank[row], thread: messages.thread[row] });
    const [size, tag] = [argumentSets.bytes[argumentSet], argumentSets.tag[argumentSet]];
    return `${verb} ${bytes(size)} ${direction} ${other}, tag ${tag}`;
  });
  return rows.length > lines.length ? [...lines, `${verb} ${count(rows.length - lines.length)} more`] : lines;
}
