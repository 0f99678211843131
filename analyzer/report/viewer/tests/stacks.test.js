import assert from "node:assert/strict";
import { test } from "node:test";

import { difference, frameTimes, layOut } from "../stacks.js";

const [ALL, MAIN, SOLVE, DUMP, SEND] = [0, 1, 2, 3, 4];
const frames = [["all", ALL], ["main", ALL], ["solve", MAIN], ["dump", MAIN], ["MPI_Send", SOLVE]].map(
  ([name, caller]) => ({ name, caller }),
);
const rows = [
  { at: [SOLVE, 0], cells: [0, 30, 1, 10] },
  { at: [DUMP, 1], cells: [1, 50] },
  { at: [SEND, 1], cells: [0, 10] },
];
const timesIn = (first, end) => frameTimes({ frames, activities: [{}, {}] }, rows, { first, end });
const boxesOf = (times, zoomed) => layOut(frames, times, zoomed).map(Object.values);

test("a frame's time includes its callees', within the range", () => {
  assert.deepEqual(timesIn(0, 2)[SOLVE], { total: 50, self: 40, byActivity: [40, 10] });
  assert.deepEqual(timesIn(1, 2).map(({ total }) => total), [60, 60, 10, 50, 0]);
});

test("callees lie beneath their caller in order of name", () => {
  const expected = [[ALL, 0, 0, 1], [MAIN, 1, 0, 1], [DUMP, 2, 0, 0.5], [SOLVE, 2, 0.5, 0.5], [SEND, 3, 0.5, 0.1]];
  assert.deepEqual(boxesOf(timesIn(0, 2), ALL), expected);
});

test("a zoomed frame fills the width beneath its callers", () => {
  const expected = [[ALL, 0, 0, 1], [MAIN, 1, 0, 1], [SOLVE, 2, 0, 1], [SEND, 3, 0, 0.2]];
  assert.deepEqual(boxesOf(timesIn(0, 2), SOLVE), expected);
});

test("a range without time has no boxes", () => assert.deepEqual(boxesOf(timesIn(2, 3), ALL), []));

test("a rank is coloured by its ratio to the others", () => {
  const colours = [[1, 0], [13, 10], [10, 10], [7, 10], [1, 10]].map((times) => difference(...times)[1]);
  assert.deepEqual(colours, ["much-more", "more", "computing", "less", "much-less"]);
});
