import assert from "node:assert/strict";
import { test } from "node:test";

import { describeAt } from "../describe.js";
import { Rows } from "../rows.js";
import { compose } from "../scene.js";
import { statesIn } from "../states.js";
import { COMPUTING, MPI, SLEEPING, sample } from "./sample.js";

/** Rank 0 sleeps from 200 to 800, in two functions. Its MPI_Send lies in between, from 500 to 520. */
const SAMPLES = { from: [200, 300], until: [300, 800], number: [0, 1] };

function sampled(isPartial) {
  const { data, view } = sample();
  Object.assign(data.manifest, {
    tracks: [{ rank: 0, thread: 0, depth: null, block: 3, isPartial }],
    trackNames: ["", "doze"],
    trackStates: [[SLEEPING, ""], [SLEEPING, "pipe"]],
  });
  return { data: { ...data, rows: new Rows(data.manifest), spans: { get: () => SAMPLES } }, view };
}

const percents = ({ raster }, activity) => [...raster.shares[activity]].map((share) => Math.round(100 * share));

test("samples colour the time between calls, and never a call", () => {
  const { data, view } = sampled(false);
  const [lane] = compose(data, view, 5).lanes;
  assert.deepEqual(percents(lane, SLEEPING), [0, 100, 90, 100, 0]);
  assert.deepEqual(percents(lane, MPI), [5, 0, 10, 0, 0]);
  assert.deepEqual(percents(lane, COMPUTING), [95, 0, 0, 0, 100]);
});

test("where the page leaves samples out, the pyramid gives the states", () => {
  const { data, view } = sampled(true);
  const halfAsleep = Uint8Array.of(0, 0, 0, 0, 255, 100, 0, 100);
  const [lane] = compose({ ...data, tiles: { get: () => halfAsleep } }, view, 5).lanes;
  assert.deepEqual(percents(lane, SLEEPING), [0, 100, 90, 100, 50]);
});

test("the tooltip gives the function, the state and the file", () => {
  const { data, view } = sampled(false);
  const at = (time) => describeAt(data.manifest, compose(data, view, 5).lanes[0], time, 1).lines.slice(0, 3);
  assert.deepEqual(at(400), ["Outside MPI for 490 ns", "on rank 0", "sampled here: doze, sleeping on pipe"]);
  assert.deepEqual([at(250)[2], at(900)[2]], ["sampled here: sleeping", "100% computing"]);
});

test("neighbours in one state are labelled as one", () => {
  const states = statesIn(sampled(false).data.manifest, SAMPLES, { from: 10, until: 500 });
  assert.deepEqual(states, [{ from: 200, until: 500, activity: SLEEPING }]);
});
