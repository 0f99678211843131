import assert from "node:assert/strict";
import { test } from "node:test";

import { describeAt, describeView } from "../describe.js";
import { compose } from "../scene.js";
import { COMPUTING, MPI, WAITING, sample } from "./sample.js";

const percents = (lane, activity) => [...lane.raster.shares[activity]].map((share) => Math.round(100 * share));
const MESSAGE = { fromRow: 0, sent: 500, toRow: 1, arrived: 600 };

test("each column holds the shares of its time", () => {
  const { data, view } = sample();
  const receiver = compose(data, view, 5).lanes[1];
  assert.deepEqual(percents(receiver, WAITING), [50, 100, 50, 0, 0]);
  assert.deepEqual(percents(receiver, MPI), [5, 0, 50, 0, 0]);
  assert.deepEqual(percents(receiver, COMPUTING), [45, 0, 0, 100, 100]);
});

test("the strip is the mean of the ranks", () => {
  const { data, view } = sample();
  assert.deepEqual(percents({ raster: compose(data, view, 5).strip }, WAITING), [25, 50, 25, 0, 0]);
});

test("a message is one arrow, whichever of its ends are loaded", () => {
  for (const coarseLanes of [[], [0], [1]]) {
    const { data, view } = sample();
    coarseLanes.forEach((lane) => (data.manifest.lanes[lane].chunks = []));
    assert.deepEqual(compose(data, view, 5).arrows, [MESSAGE]);
  }
});

test("without a chunk a lane shows the pyramid, and says that it is coarse", () => {
  const { data, view } = sample();
  data.manifest.lanes[1].chunks = [];
  const scene = compose(data, view, 4);
  assert.deepEqual(percents(scene.lanes[1], WAITING), [0, 0, 50, 50]);
  assert.deepEqual(scene.lanes.map((lane) => lane.coarse), [[], [{ from: 0, until: 1000 }]]);
  assert.match(describeView(data.manifest, view, scene), /only shares of time where dashed/);
});

test("a chunk that is still being read is not called coarse", () => {
  const { data, view } = sample();
  const [lane] = compose({ ...data, chunks: { get: () => undefined } }, view, 2).lanes;
  assert.deepEqual([percents(lane, COMPUTING), lane.coarse], [[100, 50], []]);
});

test("a crowded view uses the pyramid, except around the selected call", () => {
  const { data, view } = sample();
  view.width = 2;
  data.manifest.lanes[1].chunks[0].calls = 1e6;
  const exactParts = (selected) => compose({ ...data, selected }, view, 2).lanes.map((lane) => lane.exact.length);
  assert.deepEqual(exactParts(undefined), [1, 0]);
  assert.deepEqual(exactParts({ from: 100, until: 600 }), [1, 1]);
});

test("the tooltip describes the call or the computation under the pointer", () => {
  const { data, view } = sample();
  const at = (time) => describeAt(data.manifest, compose(data, view, 5).lanes[1], time, 1);
  assert.deepEqual(at(300).lines, [
    "MPI_Recv for 500 ns",
    "in consume (app.c:20)",
    "on rank 1 at 100 ns",
    "waited 400 ns for rank 0 (late sender)",
    "received 2.00 kB from rank 0, tag 7",
    "over world",
  ]);
  assert.deepEqual(at(50).span, { from: 10, until: 100 });
  assert.deepEqual(at(800).span, { from: 600, until: 1000 });
});
