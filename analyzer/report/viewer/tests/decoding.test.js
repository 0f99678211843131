import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { Blocks } from "../blocks.js";
import { decodeChunk } from "../chunk.js";
import { encodeChunk } from "./sample.js";

test("times past 32 bits and negative numbers are exact", () => {
  const late = 2 ** 45 + 1;
  const { calls, waits, argumentSets } = decodeChunk(
    encodeChunk({
      argumentSets: [[1, 1, -2, -1, 64]],
      calls: [[late, 5, 0], [63, 200, 0]],
      waits: [[1, 10, 90, 0, 3]],
    }),
  );
  assert.deepEqual([...calls.start, ...calls.end], [late, late + 68, late + 5, late + 268]);
  assert.deepEqual([...waits.from, ...waits.until], [late + 78, late + 168]);
  assert.deepEqual([...argumentSets.peer, ...argumentSets.tag, ...argumentSets.bytes], [-2, -1, 64]);
});

test("a truncated chunk is an error", () => {
  assert.throws(() => decodeChunk(encodeChunk({ calls: [[1000, 5, 0]] }).slice(0, 3)), /ends too early/);
});

test("blocks are read once while in view, and forgotten later", async () => {
  const reads = [];
  const source = { read: async (block) => Uint8Array.of(reads.push(block) && block) };
  const blocks = new Blocks(source, ([byte]) => 10 * byte, { spare: 1, onReady() {}, onError: assert.fail });
  const frame = async (...numbers) => {
    const ready = numbers.map((block) => blocks.get(block));
    blocks.endFrame();
    await setImmediate();
    return ready;
  };
  assert.deepEqual(await frame(1, 2, 3), [undefined, undefined, undefined]);
  assert.deepEqual(await frame(1, 2, 3), [10, 20, 30]);
  await frame(4);
  assert.deepEqual(await frame(3, 1), [30, undefined]);
  assert.deepEqual(reads, [1, 2, 3, 4, 1]);
});
