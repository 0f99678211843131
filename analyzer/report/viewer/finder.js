// Finds calls that need not be in view: by time, next to another call, or by name.

import { decodeChunk, firstAtLeast } from "./chunk.js";
import { decodeSpans, spanAt } from "./spans.js";
import { contains } from "./viewport.js";

/** @import { Chunk } from "./chunk.js" */
/** @import { CallEntry, Manifest, Span, Track } from "./manifest.js" */
/** @import { Source } from "./source.js" */

/** @typedef {CallEntry & {chunk: Chunk, call: number}} FoundCall */
/** @typedef {{sites: boolean[], names: boolean[]}} Matches Which call sites and track names match the query. */
/** @typedef {Span & {order: number, lane?: number, track?: Track}} Hit `order` breaks ties in time. */

/** @type {(manifest: Manifest, query: string) => Matches} */
export function matchesOf({ sites, callers, trackNames }, query) {
  /** @param {string} name */
  const matches = (name) => name.toLowerCase().includes(query.toLowerCase());
  return {
    sites: sites.map(([name, , caller]) => matches(`${name} in ${callers[caller ?? -1] ?? ""}`)),
    names: trackNames.map(matches),
  };
}

export class Finder {
  /**
   * @param {Source} source
   * @param {Manifest} manifest
   */
  constructor(source, manifest) {
    this.source = source;
    this.manifest = manifest;
  }

  /**
   * The call in progress at a time, or else the next one. Undefined where the report holds no single calls.
   * @param {number} lane
   * @param {number} time
   * @param {boolean} [looksBack] Takes the last call that began before that time instead.
   * @returns {Promise<FoundCall | undefined>}
   */
  async callAt(lane, time, looksBack = false) {
    const { chunks } = this.manifest.lanes[lane];
    const at = chunks.findIndex((entry) => contains(entry, time));
    const following = chunks[at + 1]?.from === chunks[at]?.until ? 1 : 0;
    for (const entry of at < 0 ? [] : chunks.slice(at, at + 1 + following)) {
      const chunk = decodeChunk(await this.source.read(entry.block));
      const { start, end } = chunk.calls;
      const call = looksBack ? firstAtLeast(start, time) - 1 : firstAtLeast(end, time);
      if (call >= 0 && call < start.length) return { lane, from: start[call], until: end[call], chunk, call };
    }
    return undefined;
  }

  /**
   * The first match that comes after a hit.
   * @param {Matches} matches
   * @param {Pick<Hit, "from" | "order">} after
   * @param {() => boolean} isWanted The search stops once this returns false.
   */
  async next({ sites, names }, after, isWanted) {
    const { lanes, tracks } = this.manifest;
    /** @type {Hit | undefined} */
    let best;
    /** @type {(starts: Float64Array, order: number, hitAt: (row: number) => Hit | false) => void} */
    const scan = (starts, order, hitAt) => {
      for (let row = firstAtLeast(starts, after.from + (order > after.order ? 0 : 0.5)); row < starts.length; row++) {
        const hit = hitAt(row);
        if (!hit) continue;
        if (!best || (hit.from - best.from || hit.order - best.order) < 0) best = hit;
        return;
      }
    };
    for (const [index, track] of names.includes(true) ? tracks.entries() : []) {
      if (!isWanted()) return undefined;
      const [spans, order] = [decodeSpans(await this.source.read(track.block)), lanes.length + index];
      scan(spans.from, order, (row) => names[spans.number[row]] && { ...spanAt(spans, row), order, track });
    }
    const chunks = sites.includes(true) ? lanes.flatMap((it, lane) => it.chunks.map((at) => ({ ...at, lane }))) : [];
    const later = chunks.filter((entry) => entry.until >= after.from).sort((one, other) => one.from - other.from);
    for (const { from, block, lane } of later) {
      if (!isWanted() || (best && from > best.from)) break;
      const { calls, argumentSets } = decodeChunk(await this.source.read(block));
      /** @param {number} call */
      const hitAt = (call) => ({ from: calls.start[call], until: calls.end[call], order: lane, lane });
      scan(calls.start, lane, (call) => sites[argumentSets.site[calls.argumentSet[call]]] && hitAt(call));
    }
    return best;
  }
}
