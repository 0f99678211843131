// What one frame shows: for each lane in view, single calls if they are few and loaded, or else the pyramid.

import { callsIn, firstAtLeast } from "./chunk.js";
import { Raster } from "./raster.js";
import { contains, intersection, isEmpty } from "./viewport.js";

/** @import { Chunk } from "./chunk.js" */
/** @import { ChunkEntry, Group, Lane, Manifest, Span, Track } from "./manifest.js" */
/** @import { Rows } from "./rows.js" */
/** @import { Spans } from "./spans.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * @typedef {object} Data
 * @property {Manifest} manifest
 * @property {{get(block: number): Chunk | undefined}} chunks
 * @property {{get(block: number): Uint8Array | undefined}} tiles
 * @property {{get(block: number): Spans | undefined}} spans
 * @property {Rows} rows
 * @property {Span} [selected] The selected call. Around its end, every lane shows single calls however many there are.
 */

/** @typedef {Span & {chunk: Chunk, entry: ChunkEntry}} ExactPart The part of a chunk that is in view. */

/**
 * @typedef {object} LaneScene
 * @property {number} index Of its row.
 * @property {Lane} lane
 * @property {Spans} [samples]
 * @property {Raster} raster
 * @property {ExactPart[]} exact
 * @property {Span[]} binned The rest, drawn from the pyramid.
 * @property {Span[]} coarse Where no zoom will show exact calls.
 */

/** @typedef {{index: number, track: Track, spans: Spans}} TrackScene */
/** @typedef {{fromRow: number, sent: number, toRow: number, arrived: number}} Arrow */
/** @typedef {{row: number, time: number}[]} CollectiveExits Where the members of one collective leave it. */

/**
 * @typedef {object} Scene
 * @property {LaneScene[]} lanes
 * @property {{index: number, group: Group, raster: Raster}[]} groups
 * @property {TrackScene[]} tracks
 * @property {Raster} [strip] All ranks together.
 * @property {Spans} [iterations]
 * @property {Arrow[] | null} arrows Null if there are too many.
 * @property {CollectiveExits[]} collectives Empty if there are too many.
 */

/** With more calls in view over all lanes, the pyramid is used, unless its bins are wider than the next limit. */
const MOST_CALLS = 100_000;
const WIDEST_SHARP_BIN_PX = 2;
/** More would hide the lanes. */
const MOST_ARROWS = 400;
const MOST_COLLECTIVES = 100;

/**
 * @param {Data} data
 * @param {Viewport} view
 * @param {number} columns The width of each lane's raster.
 * @returns {Scene}
 */
export function compose(data, view, columns) {
  const [{ manifest, rows }, [first, end]] = [data, view.visibleLanes];
  /** @type {Pick<Scene, "lanes" | "groups" | "tracks">} */
  const { lanes, groups, tracks } = { lanes: [], groups: [], tracks: [] };
  for (let index = first; index < end; index++) {
    const { lane, group, track } = rows.list[index];
    const spans = track && data.spans.get(track.block);
    if (lane !== undefined) lanes.push({ index, ...composeLane(data, manifest.lanes[lane], view, columns) });
    if (group) groups.push({ index, group, raster: rasterOf(data, group, view, columns) });
    if (spans) tracks.push({ index, track, spans });
  }
  const [strip, arrows] = [stripOf(data, lanes, view, columns), findArrows(data, lanes)];
  const iterations = manifest.iterations ? data.spans.get(manifest.iterations.block) : undefined;
  return { lanes, groups, tracks, strip, iterations, arrows, collectives: findCollectives(lanes) };
}

/** @type {(data: Data, lane: Lane, view: Viewport, columns: number) => Omit<LaneScene, "index">} */
function composeLane(data, lane, view, columns) {
  const [raster, [first, end]] = [new Raster(data.manifest, view, columns), view.visibleLanes];
  const span = intersection(lane, view);
  const entries = lane.chunks.filter((entry) => !isEmpty(intersection(entry, span)));
  const isCrowded = entries.reduce((sum, entry) => sum + entry.calls, 0) * (end - first) > MOST_CALLS;
  const prefersShares = isCrowded && lane.levels[0].binNs <= WIDEST_SHARP_BIN_PX * view.nsPerPx;
  const wanted = entries.filter((entry) => !prefersShares || (data.selected && contains(entry, data.selected.until)));
  const exact = wanted.flatMap((entry) => {
    const chunk = data.chunks.get(entry.block);
    return chunk ? [{ ...intersection(entry, span), chunk, entry }] : [];
  });
  const binned = without(span, exact);
  const track = exact.length > 0 ? data.rows.samplesOf(lane) : undefined;
  const samples = track && data.spans.get(track.block);
  exact.forEach((part) => raster.addCalls(part.chunk, part, lane, samples));
  // The pyramid knows the states of the samples that the page leaves out, or has yet to read.
  if (exact.length > 0 && (!samples || track.isPartial) && data.manifest.trackStates.length > 0) {
    raster.divideLike(lane.unsampled, rasterOf(data, lane, view, columns));
  }
  binned.forEach((part) => addShares(data, lane, part, raster));
  return { lane, raster, samples, exact, binned, coarse: without(span, entries) };
}

/** @type {(data: Data, group: Lane | Group, view: Span, columns: number) => Raster} */
export function rasterOf(data, group, view, columns) {
  const raster = new Raster(data.manifest, view, columns);
  addShares(data, group, intersection(group, view), raster);
  return raster;
}

/**
 * The bar of all ranks. If every rank is in view, it averages their rasters, which are finer than the group's pyramid.
 * @type {(data: Data, shown: LaneScene[], view: Span, columns: number) => Raster | undefined}
 */
function stripOf(data, shown, view, columns) {
  const [[everyone], ranks] = [data.manifest.everyone, shown.filter(({ lane }) => lane.thread === 0)];
  if (ranks.length !== everyone?.ranks.length) return everyone && rasterOf(data, everyone, view, columns);
  const strip = new Raster(data.manifest, view, columns);
  for (const { raster } of ranks) {
    strip.shares.forEach((sums, activity) => {
      const shares = raster.shares[activity];
      for (let column = 0; column < columns; column++) sums[column] += shares[column] / ranks.length;
    });
  }
  return strip;
}

/** @param {LaneScene[]} shown */
function findCollectives(shown) {
  /** @type {Map<number, CollectiveExits>} */
  const byInstance = new Map();
  for (const { index, exact } of shown) {
    for (const part of exact) {
      const [{ calls, collectives }, [first, end]] = [part.chunk, callsIn(part.chunk, part)];
      for (let row = firstAtLeast(collectives.call, first); collectives.call[row] < end; row++) {
        const exits = byInstance.get(collectives.instance[row]) ?? [];
        exits.push({ row: index, time: calls.end[collectives.call[row]] });
        if (byInstance.set(collectives.instance[row], exits).size > MOST_COLLECTIVES) return [];
      }
    }
  }
  return [...byInstance.values()];
}

/**
 * @param {Span} span
 * @param {Span[]} parts In order.
 */
function without(span, parts) {
  const starts = [span.from, ...parts.map((part) => part.until)];
  const gaps = starts.map((from, index) => ({ from, until: parts[index]?.from ?? span.until }));
  return gaps.filter((gap) => !isEmpty(gap));
}

/**
 * @param {Data} data
 * @param {Lane | Group} lane
 * @param {Span} span
 * @param {Raster} raster
 */
function addShares({ manifest, tiles }, lane, span, raster) {
  const { binNs, firstBlock } = lane.levels.findLast((it) => it.binNs * raster.columnsPerNs <= 1) ?? lane.levels[0];
  const tileNs = binNs * manifest.tileBins;
  for (let index = Math.floor((span.from - lane.from) / tileNs); lane.from + index * tileNs < span.until; index++) {
    const tile = tiles.get(firstBlock + index);
    if (tile) raster.addTile(tile, lane.from + index * tileNs, binNs, span);
  }
}

/**
 * Each message with an end among the exact calls in view, once.
 * @param {Data} data
 * @param {LaneScene[]} shown
 */
function findArrows({ manifest, rows }, shown) {
  /** @type {Arrow[]} */
  const arrows = [];
  const byRow = new Map(shown.map((lane) => [lane.index, lane]));
  /** @type {(lane: number, time: number) => boolean} */
  const isShown = (lane, time) => {
    const scene = byRow.get(rows.ofLane[lane]);
    return scene?.lane === manifest.lanes[lane] && scene.exact.some((part) => contains(part, time));
  };
  for (const { index, exact } of shown) {
    for (const part of exact) {
      const { calls, sent, received } = part.chunk;
      const [first, end] = callsIn(part.chunk, part);
      for (const messages of [received, sent]) {
        for (let row = firstAtLeast(messages.call, first); messages.call[row] < end; row++) {
          const [call, flight] = [messages.call[row], messages.flight[row]];
          const other = laneIndex(manifest.lanes, messages.rank[row], messages.thread[row]);
          if (other < 0) continue;
          const arrived = messages === received ? calls.end[call] : calls.start[call] + flight;
          const [fromRow, toRow] = messages === received ? [rows.ofLane[other], index] : [index, rows.ofLane[other]];
          if (messages === sent && isShown(other, arrived)) continue;
          arrows.push({ fromRow, sent: arrived - flight, toRow, arrived });
          if (arrows.length > MOST_ARROWS) return null;
        }
      }
    }
  }
  return arrows;
}

/**
 * -1 if the timeline leaves that thread out.
 * @param {Lane[]} lanes In order of rank and thread.
 * @param {number} rank
 * @param {number} thread
 */
function laneIndex(lanes, rank, thread) {
  for (let low = 0, high = lanes.length; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = lanes[middle].rank - rank || lanes[middle].thread - thread;
    if (order === 0) return middle;
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return -1;
}
