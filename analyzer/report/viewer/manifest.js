// The types of the manifest that `src/timeline/manifest.rs` writes. All times are nanoseconds.
// This file has no code, so it is not embedded in the page.

/** @typedef {{from: number, until: number}} Span */
/** @typedef {Span & {calls: number, block: number}} ChunkEntry */
/** @typedef {Span & {lane: number}} CallEntry */
/** @typedef {{binNs: number, firstBlock: number}} Level */
/** @typedef {{block: number, isPartial: boolean}} SpansEntry */
/** @typedef {Span & {label: string, ranks: number[], levels: Level[]}} Group Its pyramid covers all its ranks. */
/**
 * A row of sampled functions if `depth` is null, and otherwise of the regions at that depth.
 * A track with a `name` belongs to no thread, and is listed under the rank's first thread.
 * @typedef {SpansEntry & {rank: number, thread: number, name?: string, depth: number | null}} Track
 */
/**
 * A call and the waits that led to it. Each entry of `chain` is a wait for the lane `late`.
 * @typedef {{call: CallEntry, chain: (CallEntry & {late: number})[]}} WaitChain
 */

/**
 * One thread of one rank.
 * @typedef {object} Lane
 * @property {number} rank
 * @property {number} thread
 * @property {number} from
 * @property {number} until
 * @property {Span | null} lost Calls were lost somewhere in this interval.
 * @property {Span | null} stuck The call that never returned.
 * @property {number} unsampled The activity between calls where no sample tells.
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
 * @property {number} waiting Indexes `activities`, as does `stuck`.
 * @property {number} stuck
 * @property {number} firstOutside The activities from this one on are outside MPI.
 * @property {string[]} patterns
 * @property {[name: string, activity: number, caller: number | null][]} sites
 * @property {string[]} callers May be truncated to save space, as may `comms` and `trackNames`.
 * @property {string[]} comms Names of communicators, windows and files.
 * @property {Lane[]} lanes
 * @property {Group[]} everyone The group of all ranks, or empty.
 * @property {Group[]} hosts
 * @property {Group[]} alike
 * @property {Track[]} tracks
 * @property {string[]} trackNames The sampled functions, which may be empty, then the regions.
 * @property {[activity: number, file: string][]} trackStates For each of those functions.
 * @property {SpansEntry} path The critical path. Each span's number is a lane.
 * @property {SpansEntry | null} iterations
 * @property {(WaitChain | null)[]} chains One for each finding, then one for the calls that never returned.
 */

export {};
