import assert from "node:assert/strict";
import { after, test } from "node:test";

import { HEAD_PX, STRIP } from "../../analyzer/report/viewer/viewport.js";
import { launchChromium, timesIn, traceProgram, traceRing, withReport } from "./harness.js";

const REGION = "</script><img src=x>";
const { file, summary } = traceProgram("relay.c", { ranks: 3 }, REGION);
const browser = await launchChromium();
after(() => browser.close());

/** Three rows are 40 pixels high each. */
const down = (row) => HEAD_PX + 40 * row + 10;
const near = (shown, known, error = 0.006 * known) => assert.ok(Math.abs(shown - known) <= error, `${shown}, ${known}`);
const inRelay = (name, use) => test(name, () => withReport(browser, file, {}, use));

/** The first tooltip along a row to match: where things lie depends on the machine's load. */
async function hover(timeline, y, pattern) {
  const sweep = Array.from({ length: 60 }, (_, step) => 0.3 + step / 100);
  for (const fraction of [0.6, 0.45, 0.75, ...sweep]) {
    const tooltip = await timeline.tooltipAt(fraction, y);
    if (pattern.test(tooltip)) return tooltip;
  }
  return assert.fail(`no tooltip matches ${pattern}`);
}

async function find(page, timeline, query) {
  await page.getByRole("searchbox", { name: "Search", exact: true }).fill(query);
  await page.keyboard.press("Enter");
  return timeline.details();
}

inRelay("the first screen has the summary's efficiencies", async (page) => {
  const shown = await page.locator(".efficiencies b").allTextContents();
  ["parallel", "load_balance", "serialisation", "transfer"].forEach((name, index) => {
    near(parseFloat(shown[index].replace("<", "")) / 100, summary.efficiency[name], 0.0051);
  });
});

inRelay("a finding opens on its chain of waits and its source", async (page, timeline) => {
  assert.equal(await timeline.shareColoured("--stuck"), 0);
  await page.getByRole("button", { name: "Show the worst call" }).first().click();
  const [{ worst, waiting_at }, details] = [summary.findings[0], page.locator("#details")];
  assert.match(await timeline.details(), new RegExp(`^MPI_Recv .*\\n.*:${waiting_at.line}\\) · on rank ${worst.rank}`));
  const chain = (await details.locator("li").allTextContents()).map((link) => link.match(/(?<=[Rr]ank )\d/g).join());
  assert.deepEqual(chain, ["2,1", "1,0"].slice(-worst.rank));
  assert.match(await details.locator(`[aria-current][data-line="${waiting_at.line}"]`).textContent(), /MPI_Recv\(/);
  assert.ok((await timeline.shareColoured("--stuck")) > 0);
  assert.equal(await page.locator(".excerpt b").count(), 0);
});

inRelay("a click gives details, and a message can be followed both ways", async (page, timeline) => {
  const { x, y } = await timeline.pointAt(0.6, down(2));
  await page.mouse.click(x, y);
  const receive = await timeline.details();
  assert.match(receive, /^MPI_Recv .*\n.*on rank 2 .*received 4 B from rank 1, tag 5/);
  await page.getByRole("button", { name: "Go to the send on rank 1" }).click();
  assert.match(await timeline.details(), /^MPI_Send .*\n.*on rank 1 .*sent 4 B to rank 2, tag 5/);
  await page.getByRole("button", { name: "Go to the receive on rank 2" }).click();
  assert.equal(await timeline.details(), receive);
});

inRelay("search visits every call of a function once, and their times are the summary's", async (page, timeline) => {
  const { calls, time_s } = summary.functions.find((row) => row.name === "MPI_Recv");
  const found = [await find(page, timeline, "mpi_recv")];
  while (found.length <= calls) {
    await page.keyboard.press("Enter");
    found.push(await timeline.details());
  }
  assert.deepEqual([new Set(found).size, found.pop()], [calls, found[0]]);
  const sum = (texts) => texts.reduce((total, text) => total + timesIn(text)[0], 0);
  near(sum(found), time_s);
  const waits = found.flatMap((text) => text.match(/waited .*late sender/) ?? []);
  near(sum(waits), summary.waits.find((row) => row.pattern === "late_sender").time_s);
  await find(page, timeline, "no such name");
  assert.equal(await page.locator("#found").textContent(), "This file holds no match.");
});

inRelay("keys alone unfold a rank, select calls and measure one", async (page, timeline) => {
  const rows = [await timeline.press("ArrowDown", "Enter")];
  while (rows.at(-1) !== "rank 1\n" && rows.length < 20) rows.push(await timeline.press("ArrowDown"));
  for (const row of ["rank 0", "regions", "thread 1", "rank 1"]) assert.ok(rows.includes(`${row}\n`), row);
  const first = await timeline.press("ArrowRight");
  assert.notEqual(await timeline.press("ArrowRight"), first);
  assert.equal(await timeline.press("ArrowLeft", "m"), first);
  assert.equal(timesIn(await timeline.status()).at(-1), timesIn(first)[0]);
  assert.equal(await page.locator("img").count(), 0);
});

inRelay("a region is found by its name, and lasts as the summary says", async (page, timeline) => {
  const [{ visits, time_s }] = summary.regions;
  await find(page, timeline, REGION);
  let total = 0;
  for (let visit = 0; visit < visits; visit++) {
    total += timesIn(await timeline.status()).at(-1);
    await page.keyboard.press("Enter");
  }
  near(total, time_s);
  const tooltip = await hover(timeline, down(summary.code.length > 0 ? 2 : 1), /\na region on rank 0$/);
  assert.ok(tooltip.startsWith(`${REGION} for `));
});

test("computation is named by its sampled function", { skip: summary.code.length === 0 && "no samples here" }, () =>
  withReport(browser, file, {}, async (_, timeline) => {
    await hover(timeline, down(0), /^Outside MPI for .*\non rank 0\nsampled here: grind, computing\n/);
  }));

inRelay("the strip counts ranks and names the iteration", async (_, timeline) => {
  const twoWaiting = /^All ranks\n67% waiting \(about 2 of 3\)\n33% sleeping.*\niteration/;
  const tooltip = await hover(timeline, STRIP.top + 5, twoWaiting);
  const [, number] = tooltip.match(/iteration (\d)/);
  near(timesIn(tooltip)[0], summary.iterations.series[number - 1].duration_s);
});

inRelay("the critical path, messages and collectives are drawn unless switched off", async (page, timeline) => {
  const picture = () => timeline.status().then(() => timeline.canvas.evaluate((canvas) => canvas.toDataURL()));
  await page.locator("#overview").click();
  await page.getByRole("button", { name: "Whole run" }).click();
  const inked = await timeline.shareColoured("--ink");
  for (const name of ["critical path", "messages", "collectives"]) {
    const before = await picture();
    await page.getByRole("checkbox", { name }).uncheck();
    assert.ok((await picture()) !== before, name);
  }
  const { height } = await timeline.canvas.boundingBox();
  const rowsOfInk = (inked - (await timeline.shareColoured("--ink"))) * height;
  near(rowsOfInk, (3 * summary.critical_path.length_s) / summary.duration_s, 0.6);
});

inRelay("the overview chooses the view, the ruler measures, and the address keeps both", async (page, timeline) => {
  const drag = async (locator, from, until) => {
    await locator.scrollIntoViewIfNeeded();
    const { x, y, width } = await locator.boundingBox();
    await page.mouse.move(x + from * width, y + 10);
    await page.mouse.down();
    await page.mouse.move(x + until * width, y + 10);
    await page.mouse.up();
  };
  await drag(page.locator("#overview"), 0.3, 0.55);
  const chosen = await timeline.view();
  near(chosen.length / summary.duration_s, 0.27, 0.02);
  await drag(page.locator("#overview"), 0.4, 0.65);
  near((await timeline.view()).from - chosen.from, chosen.length, 0.03 * chosen.length);
  await drag(timeline.canvas, 0.3, 0.55);
  near(timesIn(await timeline.status()).at(-1) / chosen.length, 0.27, 0.02);
  const [details, status] = [await timeline.press("ArrowDown", "Enter", "ArrowRight"), await timeline.status()];
  await page.waitForURL(/call=/);
  await page.reload();
  assert.deepEqual([await timeline.status(), await timeline.details()], [status, details]);
  await page.goto(`${page.url().split("#")[0]}#ns=x_1&call=1_2_99&rows=hosts&story=7`);
  near((await timeline.view()).length, summary.duration_s);
});

test("a deadlock's calls are marked as never returning", () => {
  const hung = traceProgram("relay.c", { ranks: 3, fails: true }, "step", "hang");
  return withReport(browser, hung.file, {}, async (page, timeline) => {
    assert.ok((await timeline.shareColoured("--stuck")) > 0.01);
    await page.getByRole("button", { name: "Show the unfinished calls" }).click();
    const [details, { positions, deadlock }] = [await timeline.details(), hung.summary.status];
    const rank = Number(details.match(/^MPI_Recv never returned.*\n.*on rank (\d)/)[1]);
    assert.ok(deadlock.cycle.includes(rank));
    near(timesIn(details)[0], positions.find((position) => position.rank === rank).for_s);
  });
});

test("many ranks open on their hosts, and regroup by likeness", () => {
  const ring = traceRing(256, 20_000);
  return withReport(browser, ring.file, {}, async (page, timeline) => {
    const hosts = [await timeline.press("ArrowDown"), await timeline.press("ArrowDown")];
    assert.deepEqual(hosts, ring.summary.job.hosts.map((host) => `${host} · 128 ranks\n`));
    assert.equal(await timeline.press("Enter", "ArrowDown"), "rank 128\n");
    await page.getByRole("combobox", { name: "Rows" }).selectOption("by likeness");
    assert.match(await timeline.press("ArrowDown"), /^\d+% outside MPI · rank 1\n/);
    assert.equal(await find(page, timeline, "rank 200"), "rank 200\n");
    assert.match(await timeline.press("ArrowRight"), /on rank 200 /);
  });
});
