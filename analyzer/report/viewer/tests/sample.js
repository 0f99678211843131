// Rank 1 waits in MPI_Recv from 100 to 500 for rank 0's MPI_Send, whose message arrives at 600.

import { decodeChunk } from "../chunk.js";
import { Rows } from "../rows.js";
import { Viewport } from "../viewport.js";

export const [WAITING, MPI, COMPUTING, SLEEPING] = [0, 1, 2, 3];

function signedLeb128(value) {
  const [low, rest] = [Number(BigInt(value) & 127n), BigInt(value) >> 7n];
  return rest === (low < 64 ? 0n : -1n) ? [low] : [low + 128, ...signedLeb128(rest)];
}

/** Takes each table as its rows. */
export function encodeChunk({ argumentSets = [], calls = [], waits = [], polls = [], sent = [], received = [] }) {
  const numbersOf = (rows) => [rows.length, ...(rows[0] ?? []).flatMap((_, column) => rows.map((row) => row[column]))];
  const tables = [argumentSets, calls, waits, polls, sent, received, []];
  return Uint8Array.from(tables.flatMap(numbersOf).flatMap(signedLeb128));
}

const argumentSets = [[0, 0, -1, 0, 0], [1, 1, 1, 7, 2000], [2, 1, 0, 7, 0]];
const CHUNKS = [
  { argumentSets, calls: [[0, 10, 0], [490, 20, 1]], sent: [[1, 1, 0, 100, 1]] },
  { argumentSets, calls: [[0, 10, 0], [90, 500, 2]], waits: [[1, 0, 400, 0, 0]], received: [[1, 0, 0, 100, 1]] },
];
/** Two bins: computing, then half waiting. */
const TILE = Uint8Array.of(0, 128, 0, 0, 255, 127, 0, 0);

/** Seen whole, at 10 ns a pixel. */
export function sample() {
  const extent = { from: 0, until: 1000 };
  const lanes = [0, 1].map((rank) => ({
    rank,
    thread: 0,
    ...extent,
    lost: null,
    unsampled: COMPUTING,
    levels: [{ binNs: 500, firstBlock: 2 }],
    chunks: [{ ...extent, calls: 2, block: rank }],
  }));
  const manifest = {
    origin: 0,
    tileBins: 2,
    activities: [{ label: "waiting" }, { label: "MPI" }, { label: "computing" }, { label: "sleeping" }],
    waiting: WAITING,
    firstOutside: COMPUTING,
    patterns: ["late sender"],
    sites: [["MPI_Init", MPI, null], ["MPI_Send", MPI, null], ["MPI_Recv", MPI, 0]],
    callers: ["consume (app.c:20)"],
    comms: ["", "world"],
    lanes,
    ...{ everyone: [{ ranks: [0, 1] }], hosts: [], alike: [], tracks: [], trackNames: [], trackStates: [] },
  };
  const chunks = { get: (block) => decodeChunk(encodeChunk(CHUNKS[block])) };
  const view = Object.assign(new Viewport(extent, lanes.length), { width: 100, height: 200 });
  return { data: { manifest, rows: new Rows(manifest), chunks, tiles: { get: () => TILE } }, view };
}
