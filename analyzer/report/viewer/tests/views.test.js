import assert from "node:assert/strict";
import { test } from "node:test";

import { snap } from "../bins.js";
import { arrange, valueOf } from "../ordering.js";

test("a range snaps outwards, to at least one bin, and the whole run includes start-up and shut-down", () => {
  const cases = [[12, 25, 1, 3], [10, 20, 1, 2], [0, 2, 0, 1], [90, 99, 3, 4], [5, 34, 0, 5], [0, 99, 0, 5]];
  for (const [from, to, first, end] of cases) assert.deepEqual(snap([5, 10, 20, 30, 34], from, to), { first, end });
});

test("rounded numbers sort by their value, and labels by the numbers in them", () => {
  const texts = ["1,024", "3.50 ms", "2 µs", "8 B", "1.5 kB", "12%", "–"];
  assert.deepEqual(texts.map(valueOf), [1024, 3.5e6, 2e3, 8, 1500, 12, -1]);
  const rows = ["Rank 10", "rank 9", "host 1"].map((text) => [{ text }]);
  assert.deepEqual(arrange(rows, "RANK", { column: 0, isDescending: false }), [rows[1], rows[0]]);
});
