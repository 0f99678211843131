// What `src/timeline/manifest.rs` says about the blocks. All times are nanoseconds.
// It holds only types, so the page does not carry it.

/** @typedef {{from: number, until: number}} Span */
/** @typedef {Span & {calls: number, block: number}} ChunkEntry */
/** @typedef {Span & {lane: number}} CallEntry */
/** @typedef {{binNs: number, firstBlock: number}} Level */
/** @typedef {{block: number, isPartial: boolean}} SpansEntry */
/** @typedef {Span & {label: string, ranks: number[], levels: Level[]}} Group Its shares are of all its ranks' time. */
/**
 * Sampled if it has no depth. One with a name belongs to no thread, and is listed under the first.
 * @typedef {SpansEntry & {rank: number, thread: number, name?: string, depth: number | null}} Track
 */
/** @typedef {{call: CallEntry, chain: (CallEntry & {late: number})[]}} Story Each link is a wait for lane `late`. */

/**
 * One thread of one rank.
 * @typedef {object} Lane
 * @property {number} rank
 * @property {number} thread
 * @property {number} from
 * @property {number} until
 * @property {Span | null} lost Calls were lost somewhere in this stretch.
 * @property {Span | null} stuck The call that never returned.
 * @property {Level[]} levels Finest first. Bins start at `from`.
 * @property {ChunkEntry[]} chunks In order of time. Where there is none, only shares are known.
 */

/**
 * @typedef {object} Manifest
 * @property {number} origin The time shown as 0.
 * @property {Span} extent Everything, with start-up and shut-down.
 * @property {Span} window What the analysis covers.
 * @property {number} tileBins
 * @property {{label: string, colour: string}[]} activities
 * @property {number} waiting Indexes `activities`, as do `computing` and `stuck`.
 * @property {number} computing
 * @property {number} stuck
 * @property {string[]} patterns
 * @property {[name: string, activity: number, caller: number | null][]} sites
 * @property {string[]} callers May lack its last entries, as may `scopes`.
 * @property {string[]} scopes
 * @property {Lane[]} lanes
 * @property {Group[]} everyone At most one.
 * @property {Group[]} hosts
 * @property {Group[]} alike
 * @property {Track[]} tracks
 * @property {string[]} trackNames May lack its last entries.
 * @property {SpansEntry} path Its numbers are lanes.
 * @property {SpansEntry | null} iterations
 * @property {(Story | null)[]} stories By finding, and last that of the calls that never returned.
 */

export {};
