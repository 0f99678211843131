// One lane as columns of pixels, each with every activity's share of its time. Single calls and the pyramid's bins
// are both converted to this form, so a lane looks the same when zooming switches from one to the other.

import { callsIn, firstAtLeast } from "./chunk.js";

/** @import { Chunk } from "./chunk.js" */
/** @import { Lane, Manifest, Span } from "./manifest.js" */
/** @import { Spans } from "./spans.js" */

export class Raster {
  /**
   * @param {Manifest} manifest
   * @param {Span} view
   * @param {number} columns
   */
  constructor(manifest, view, columns) {
    this.manifest = manifest;
    this.from = view.from;
    this.columns = columns;
    this.columnsPerNs = columns / (view.until - view.from);
    const all = new Float32Array(manifest.activities.length * columns);
    /** By activity, then column. */
    this.shares = manifest.activities.map((_, activity) => all.subarray(activity * columns, (activity + 1) * columns));
  }

  /**
   * @param {number} activity
   * @param {number} from
   * @param {number} until
   * @param {number} share Of that time.
   */
  add(activity, from, until, share) {
    const shares = this.shares[activity];
    const left = Math.max((from - this.from) * this.columnsPerNs, 0);
    const right = Math.min((until - this.from) * this.columnsPerNs, this.columns);
    if (right <= left) return;
    for (let column = Math.floor(left); column < right; column++) {
      shares[column] += share * (Math.min(right, column + 1) - Math.max(left, column));
    }
  }

  /**
   * @param {Chunk} chunk
   * @param {Span} span The part of the chunk's time to add.
   * @param {Pick<Lane, "stuck" | "unsampled">} lane
   * @param {Spans} [samples]
   */
  addCalls(chunk, span, lane, samples) {
    const { calls, waits, argumentSets } = chunk;
    const { sites, waiting, stuck, trackStates } = this.manifest;
    const [first, end] = callsIn(chunk, span);
    let now = span.from;
    /** @type {(activity: number, until: number) => void} */
    const fill = (activity, until) => {
      if (until <= now) return;
      this.add(activity, now, until, 1);
      now = until;
    };
    let sample = samples ? firstAtLeast(samples.until, now) : 0;
    /** @param {number} until */
    const fillGap = (until) => {
      for (; samples && samples.from[sample] < until; sample++) {
        fill(lane.unsampled, samples.from[sample]);
        fill(trackStates[samples.number[sample]][0], Math.min(samples.until[sample], until));
        if (samples.until[sample] > until) break;
      }
      fill(lane.unsampled, until);
    };
    const stuckFrom = lane.stuck?.from;
    for (let call = first, wait = firstAtLeast(waits.call, first); call < end; call++) {
      const activity = calls.start[call] === stuckFrom ? stuck : sites[argumentSets.site[calls.argumentSet[call]]][1];
      fillGap(calls.start[call]);
      for (; wait < waits.call.length && waits.call[wait] === call; wait++) {
        fill(activity, waits.from[wait]);
        fill(waiting, waits.until[wait]);
      }
      fill(activity, calls.end[call]);
    }
    fillGap(span.until);
  }

  /**
   * Divides one activity's share of each column as a coarser raster divides its time outside MPI.
   * @param {number} divided
   * @param {Raster} coarse
   */
  divideLike(divided, coarse) {
    const [own, model] = [this, coarse].map(({ shares }) => shares.slice(this.manifest.firstOutside));
    for (let column = 0; column < this.columns; column++) {
      const share = this.shares[divided][column];
      const outside = share > 0 ? model.reduce((sum, shares) => sum + shares[column], 0) : 0;
      if (outside === 0) continue;
      this.shares[divided][column] = 0;
      own.forEach((shares, state) => (shares[column] += (share * model[state][column]) / outside));
    }
  }

  /**
   * @param {Uint8Array} tile A row of bins for each activity.
   * @param {number} tileFrom
   * @param {number} binNs
   * @param {Span} span Bins are clipped to it.
   */
  addTile(tile, tileFrom, binNs, span) {
    const bins = tile.length / this.shares.length;
    const end = Math.min((span.until - tileFrom) / binNs, bins);
    for (let bin = Math.max(Math.floor((span.from - tileFrom) / binNs), 0); bin < end; bin++) {
      const from = Math.max(tileFrom + bin * binNs, span.from);
      const until = Math.min(tileFrom + (bin + 1) * binNs, span.until);
      for (let activity = 0; activity < this.shares.length; activity++) {
        const share = tile[activity * bins + bin];
        if (share > 0) this.add(activity, from, until, share / 255);
      }
    }
  }
}
