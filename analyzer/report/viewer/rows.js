// The timeline's rows: groups unfold to ranks, and a rank to its threads, sampled functions and regions.

import { count } from "./units.js";

/** @import { Group, Lane, Manifest, Track } from "./manifest.js" */

/** @typedef {"ranks" | "hosts" | "alike"} Grouping */

/**
 * @typedef {object} Row It shows a lane, a group or a track.
 * @property {string} label
 * @property {number} indent
 * @property {string} [key] Present only if the row can be unfolded.
 * @property {number} [lane]
 * @property {Group} [group]
 * @property {Track} [track]
 */

/** More ranks than this do not fit on a screen. */
const MOST_UNGROUPED = 64;

/** @param {Pick<Lane, "rank" | "thread">} lane */
export const laneName = ({ rank, thread }) => (thread > 0 ? `rank ${rank}, thread ${thread}` : `rank ${rank}`);

export class Rows {
  /** @type {Row[]} */
  list = [];
  /** @type {Set<string>} The keys of the unfolded rows. */
  open = new Set();
  /** @type {Map<number, {lanes: number[], tracks: Track[]}>} */
  ranks = new Map();

  /** @param {Manifest} manifest */
  constructor(manifest) {
    this.manifest = manifest;
    manifest.lanes.forEach(({ rank }, lane) => {
      if (!this.ranks.has(rank)) this.ranks.set(rank, { lanes: [], tracks: [] });
      this.ranks.get(rank)?.lanes.push(lane);
    });
    manifest.tracks.forEach((track) => this.ranks.get(track.rank)?.tracks.push(track));
    /** For each lane, its own row or the one that it is folded into. */
    this.ofLane = new Int32Array(manifest.lanes.length);
    const isCrowded = this.ranks.size > MOST_UNGROUPED;
    const fits = /** @type {const} */ (["hosts", "alike"]).find(
      (it) => manifest[it].length > 0 && manifest[it].length <= MOST_UNGROUPED,
    );
    /** @type {Grouping} */
    this.grouping = (isCrowded && fits) || "ranks";
    this.build();
  }

  get #groups() {
    return this.grouping === "ranks" ? [] : this.manifest[this.grouping];
  }

  /** @param {string} key */
  toggle(key) {
    if (!this.open.delete(key)) this.open.add(key);
    this.build();
  }

  /**
   * Unfolds a rank's group, and the rank itself if `withInside`. Call `build` afterwards.
   * @param {number} rank
   * @param {boolean} withInside
   */
  reveal(rank, withInside) {
    const group = this.#groups.findIndex(({ ranks }) => ranks.includes(rank));
    if (group >= 0) this.open.add(`${this.grouping}${group}`);
    if (withInside) this.open.add(`rank${rank}`);
  }

  /** @param {Pick<Lane, "rank" | "thread">} lane */
  samplesOf({ rank, thread }) {
    return this.ranks.get(rank)?.tracks.find((track) => track.thread === thread && track.depth === null);
  }

  build() {
    this.list = [];
    if (this.#groups.length === 0) for (const rank of this.ranks.keys()) this.#addRank(rank, 0);
    this.#groups.forEach((group, index) => {
      const [key, { ranks }] = [`${this.grouping}${index}`, group];
      const members = ranks.length === 1 ? `rank ${ranks[0]}` : `${count(ranks.length)} ranks`;
      const row = this.list.push({ label: `${group.label} · ${members}`, indent: 0, key, group }) - 1;
      for (const rank of ranks) {
        if (this.open.has(key)) this.#addRank(rank, 1);
        else this.ranks.get(rank)?.lanes.forEach((lane) => (this.ofLane[lane] = row));
      }
    });
  }

  /**
   * @param {number} rank
   * @param {number} indent
   */
  #addRank(rank, indent) {
    const { lanes, tracks } = this.ranks.get(rank) ?? { lanes: [], tracks: [] };
    if (lanes.length === 0) return;
    const key = lanes.length + tracks.length > 1 ? `rank${rank}` : undefined;
    /** @param {number} lane */
    const threadOf = (lane) => this.manifest.lanes[lane].thread;
    const label = laneName(this.manifest.lanes[lanes[0]]);
    const own = this.list.push({ label, indent, key, lane: lanes[0] }) - 1;
    lanes.forEach((lane) => (this.ofLane[lane] = own));
    if (!key || !this.open.has(key)) return;

    const threads = new Set([...lanes.map(threadOf), ...tracks.map((track) => track.thread)]);
    for (const thread of [...threads].sort((one, other) => one - other)) {
      const lane = lanes.slice(1).find((it) => threadOf(it) === thread);
      if (lane) this.ofLane[lane] = this.list.push({ label: `thread ${thread}`, indent: indent + 1, lane }) - 1;
      for (const track of tracks.filter((it) => it.thread === thread)) {
        const kind = track.depth === null ? "functions" : track.depth === 0 ? "regions" : `depth ${track.depth + 1}`;
        const owner = track.name ?? (thread > 0 ? `thread ${thread}` : "");
        this.list.push({ label: owner ? `${owner} ${kind}` : kind, indent: indent + 1, track });
      }
    }
  }
}
