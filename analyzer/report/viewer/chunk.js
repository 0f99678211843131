// Decodes a chunk of exact calls into columns. `src/timeline/chunk.rs` describes the bytes.

/** @typedef {ReturnType<typeof decodeChunk>} Chunk */
/** @typedef {Chunk["sent"]} Messages */

/** @param {Uint8Array} bytes */
export function decodeChunk(bytes) {
  const readTable = tableReader(bytes);
  const argumentSets = readTable("site", "comm", "peer", "tag", "bytes");
  const calls = readTable("start", "end", "argumentSet");
  const waits = readTable("call", "from", "until", "pattern", "lateRank");
  const polls = readTable("call", "count");
  const sent = readTable("call", "rank", "thread", "flight", "argumentSet");
  const received = readTable("call", "rank", "thread", "flight", "argumentSet");
  const collectives = readTable("call", "instance");

  for (let call = 0, now = 0; call < calls.start.length; call++) {
    calls.start[call] = now += calls.start[call];
    calls.end[call] = now += calls.end[call];
  }
  for (const steps of [waits.call, polls.call, sent.call, received.call, collectives.call, collectives.instance]) {
    for (let row = 1; row < steps.length; row++) steps[row] += steps[row - 1];
  }
  waits.call.forEach((call, row) => {
    waits.from[row] += calls.start[call];
    waits.until[row] += waits.from[row];
  });
  return { argumentSets, calls, waits, polls, sent, received, collectives };
}

/** @param {Uint8Array} bytes */
export function tableReader(bytes) {
  let at = 0;
  // Signed LEB128. It multiplies, because JavaScript's shifts work on only 32 bits.
  const readNumber = () => {
    for (let value = 0, scale = 1; at < bytes.length; scale *= 128) {
      const byte = bytes[at++];
      if (byte < 128) return value + (byte < 64 ? byte : byte - 128) * scale;
      value += (byte - 128) * scale;
    }
    throw new Error("a chunk of calls ends too early");
  };
  /** @type {<Name extends string>(...names: Name[]) => Record<Name, Float64Array>} */
  return (...names) => {
    const rows = readNumber();
    const table = /** @type {Record<string, Float64Array>} */ ({});
    for (const name of names) {
      const column = (table[name] = new Float64Array(rows));
      for (let row = 0; row < rows; row++) column[row] = readNumber();
    }
    return table;
  };
}

/**
 * The first index whose value is at least `value`, or the length.
 * @param {Float64Array} sorted
 * @param {number} value
 */
export function firstAtLeast(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The rows of a table that belong to a call.
 * @param {{call: Float64Array}} table
 * @param {number} call
 */
export function rowsOf(table, call) {
  const first = firstAtLeast(table.call, call);
  return Array.from({ length: firstAtLeast(table.call, call + 1) - first }, (_, index) => first + index);
}

/**
 * The first call that touches a span, and the one after the last.
 * @param {Chunk} chunk
 * @param {import("./manifest.js").Span} span
 */
export function callsIn({ calls }, span) {
  return [firstAtLeast(calls.end, span.from), firstAtLeast(calls.start, span.until)];
}
