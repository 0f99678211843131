// Sums the flame graph's time bins over a range, and lays out its frames. `src/flame/` fills the bins.

import { sum } from "./bins.js";

/** @import { BinRange, BinnedRow } from "./bins.js" */

/**
 * A row's `at` is a frame and an activity, and its cells hold the nanoseconds that end in that frame.
 * @typedef {object} Stacks
 * @property {number} origin
 * @property {number[]} edges
 * @property {{label: string, colour: string}[]} activities
 * @property {{caller: number, name: string, place: string}[]} frames The root first, and each after its caller.
 * @property {number} tracedRanks
 * @property {BinnedRow[]} all
 * @property {[rank: number, rows: BinnedRow[]][]} single
 */

/** @typedef {{total: number, self: number, byActivity: number[]}} FrameTime Only `self` is without the callees. */
/** @typedef {{frame: number, depth: number, left: number, width: number}} Box In shares of the graph's width. */

/** A narrower frame would be about a pixel. */
const LEAST_WIDTH = 0.001;

/**
 * @param {Stacks} stacks
 * @param {BinnedRow[]} rows
 * @param {BinRange} range
 * @returns {FrameTime[]} By frame.
 */
export function frameTimes({ frames, activities }, rows, range) {
  const times = frames.map(() => ({ total: 0, self: 0, byActivity: activities.map(() => 0) }));
  for (const { at, values } of sum({ rows, columns: [["time", "ns"]], shape: "profile" }, range)) {
    const [[frame, activity], [ns]] = [at, values];
    times[frame].self += ns;
    for (let outer = frame; ; outer = frames[outer].caller) {
      times[outer].total += ns;
      times[outer].byActivity[activity] += ns;
      if (outer === 0) break;
    }
  }
  return times;
}

/**
 * The `zoomed` frame and its callers at full width, then its callees. These are in order of name, so that they keep
 * their places when the range or the rank changes.
 * @param {Stacks["frames"]} frames
 * @param {FrameTime[]} times
 * @param {number} zoomed
 * @returns {Box[]} Depth first.
 */
export function layOut(frames, times, zoomed) {
  /** @type {number[][]} */
  const callees = frames.map(() => []);
  frames.forEach(({ caller }, frame) => frame > 0 && callees[caller].push(frame));
  const callers = [];
  for (let frame = zoomed; frame > 0; ) callers.unshift((frame = frames[frame].caller));
  const boxes = callers.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  /** @type {(frame: number, depth: number, left: number) => number} */
  const add = (frame, depth, left) => {
    const width = times[frame].total / times[zoomed].total;
    if (width >= LEAST_WIDTH) {
      boxes.push({ frame, depth, left, width });
      const byName = callees[frame].sort((one, other) => frames[one].name.localeCompare(frames[other].name, "en"));
      byName.reduce((next, callee) => add(callee, depth + 1, next), left);
    }
    return left + width;
  };
  add(zoomed, callers.length, 0);
  return boxes;
}

/** @type {[leastRatio: number, colour: string, label: string][]} */
export const DIFFERENCES = [
  [2, "much-more", "twice the others’ mean or more"],
  [1.2, "more", "at least 20% more"],
  [0.8, "computing", "about the same"],
  [0.5, "less", "over 20% less"],
  [0, "much-less", "less than half"],
];

/** @type {(ownNs: number, othersNs: number) => (typeof DIFFERENCES)[number]} */
export const difference = (ownNs, othersNs) =>
  DIFFERENCES.find(([leastRatio]) => ownNs >= leastRatio * othersNs) ?? DIFFERENCES[0];
