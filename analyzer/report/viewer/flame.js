// The flame graph of the timeline's range: of all ranks, or of one against the others.
// `stacks` sums, and `icicle` draws.

import { describeBins, snap } from "./bins.js";
import { legend } from "./charts.js";
import { Icicle } from "./icicle.js";
import { element, make } from "./markup.js";
import { embeddedSource, readFirstBlock } from "./source.js";
import { DIFFERENCES, difference, frameTimes, layOut } from "./stacks.js";
import { duration, percent, shareLines } from "./units.js";

/** @import { FrameTime, Stacks } from "./stacks.js" */

const MIXED = { colour: "mixed", label: "no activity has half" };

/** @param {string} selector */
const part = (selector) => element(`#flame ${selector}`);

class Flame {
  #zoomed = 0;
  #chooser = /** @type {HTMLSelectElement} */ (part("select"));

  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.stacks = stacks;
    this.range = snap(stacks.edges, 0, Infinity);
    this.icicle = new Icicle(part("[role=tree]"), (frame) => {
      this.#zoomed = frame;
      this.#draw();
    });
    this.#chooser.append(...stacks.single.map(([rank]) => make("option", {}, [`rank ${rank} against the others`])));
    this.#chooser.onchange = () => this.#draw();
    this.#draw();
  }

  /** @param {{fromNs: number, toNs: number}} times */
  follow({ fromNs, toNs }) {
    const range = snap(this.stacks.edges, fromNs, toNs);
    if (range.first === this.range.first && range.end === this.range.end) return;
    this.range = range;
    this.#draw();
  }

  #draw() {
    const { stacks, range } = this;
    const [rank, rows] = stacks.single[this.#chooser.selectedIndex - 1] ?? [];
    const all = frameTimes(stacks, stacks.all, range);
    const times = rows ? frameTimes(stacks, rows, range) : all;
    // The frame may have no time in this range, or on this rank.
    let zoomed = this.#zoomed;
    while (zoomed > 0 && times[zoomed].total === 0) zoomed = stacks.frames[zoomed].caller;

    const colours = new Set();
    const boxes = layOut(stacks.frames, times, zoomed).map((box) => {
      const [{ name, place }, time] = [stacks.frames[box.frame], times[box.frame]];
      const othersNs = (all[box.frame].total - time.total) / (stacks.tracedRanks - 1);
      const colour = rows ? difference(time.total, othersNs)[1] : this.#mainColour(time);
      const lines = [
        place,
        `${duration(time.total)}, ${percent(time.total / times[0].total)} of ${rows ? `rank ${rank}` : "all ranks"}`,
        ...(rows ? [describeExcess(time.total, othersNs)] : []),
        ...(time.self > 0 && time.self < time.total ? [`${duration(time.self)} without what it calls`] : []),
        ...shareLines(stacks.activities, (activity) => time.byActivity[activity] / time.total),
      ];
      colours.add(colour);
      return { ...box, name, lines, className: box.frame < zoomed ? `${colour} caller` : colour };
    });
    this.icicle.draw(boxes);

    const labels = new Map([MIXED, ...stacks.activities].map(({ colour, label }) => [colour, label]));
    const keys = [...labels].filter(([colour]) => colours.has(colour)).reverse();
    part(".legend").replaceWith(legend(rows ? DIFFERENCES.map(([, ...key]) => key) : keys));
    const where = range.end === stacks.edges.length ? "All that the report covers." : describeBins(stacks, range);
    part("output").textContent = boxes.length > 0 ? where : "No calls or samples lie in this range.";
  }

  /** @param {FrameTime} time */
  #mainColour({ total, byActivity }) {
    return (this.stacks.activities.find((_, activity) => byActivity[activity] > total / 2) ?? MIXED).colour;
  }
}

/** @type {(ownNs: number, othersNs: number) => string} */
function describeExcess(ownNs, othersNs) {
  if (othersNs === 0) return "no other rank spends time here";
  const excess = `${duration(Math.abs(ownNs - othersNs))} ${ownNs < othersNs ? "less" : "more"}`;
  return `${excess} than the other ranks’ mean of ${duration(othersNs)}`;
}

// A run with neither calls nor samples has no such section.
if (part("script")) {
  const ready = readFirstBlock(embeddedSource(part("script").textContent ?? "")).then((stacks) => {
    element("#flame").hidden = false;
    return new Flame(stacks);
  });
  document.addEventListener("rankscope:range", async (event) => {
    (await ready).follow(/** @type {CustomEvent} */ (event).detail);
  });
}
