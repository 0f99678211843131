import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { launchChromium, traceProgram, withReport } from "./harness.js";

const MARKUP = "</script><img src=x>";
const { file, summary, summarise } = traceProgram("mixed.c", { ranks: 2 }, "out.dat", MARKUP);
const browser = await launchChromium();
after(() => browser.close());

/** The rows of a view: labels as text, numbers exactly. */
async function rowsOf(page, title) {
  await page.getByRole("tab", { name: title, exact: true }).click();
  return page.locator("#view tbody tr").evaluateAll((rows) =>
    rows.map((row) => [...row.cells].map((cell) => (cell.dataset.value ? +cell.dataset.value : cell.textContent))),
  );
}

const ns = (seconds) => Math.round(seconds * 1e9);
const usage = (row) => [row.calls, ns(row.time_s), ns(row.wait_s), row.bytes];
const total = (rows, column) => rows.reduce((sum, row) => sum + row[column], 0);

async function assertViewsEqual(page, expected) {
  const same = async (title, rows, tidy = (row) => row) =>
    assert.deepEqual((await rowsOf(page, title)).map(tidy).sort(), rows.sort(), title);
  const named = (name) => usage(expected.functions.find((row) => row.name === name));
  await same("Functions", expected.functions.map((row) => [row.name, ...usage(row)]));
  await same(
    "Call paths",
    expected.call_paths.map((row) => [row.function, ...usage(row)]),
    ([path, ...numbers]) => [path.split(" ")[0], ...numbers],
  );
  await same(
    "Load balance",
    expected.by_rank.map((it) => [`${it.rank}`, ...[it.computing_s, it.time_s, it.wait_s].map(ns), it.calls, it.bytes]),
  );
  const link = (it) => [`${it.sender}`, `${it.receiver}`, it.messages, it.bytes, ns(it.time_s), ns(it.wait_s)];
  await same("Matrix", expected.rank_matrix.map(link));
  await same("Communicators", expected.scopes.map((row) => [row.name, ...usage(row)]));
  await same("Collectives", [[MARKUP, "MPI_Allreduce", ...named("MPI_Allreduce")]]);
  const written = (await rowsOf(page, "I/O")).find((row) => row[1] === "MPI_File_write_at");
  assert.deepEqual(written, ["out.dat", "MPI_File_write_at", ...named("MPI_File_write_at")]);
  const sizes = await rowsOf(page, "Message sizes");
  assert.deepEqual([total(sizes, 1), total(sizes, 2)], [expected.messages.matched, expected.messages.bytes]);
  assert.equal(total(await rowsOf(page, "Call times"), 1), total(expected.distributions.calls, "count"));

  const overlap = await rowsOf(page, "Overlap");
  assert.equal(overlap.length, expected.overlap.length);
  for (const row of expected.overlap) {
    const [, operations, hidden, ...times] = overlap.find(([path]) => path.startsWith(row.function));
    assert.deepEqual([operations, hidden], [row.operations, Math.round(row.hidden * row.operations)]);
    // Each bin rounds its share of a completing call to a nanosecond.
    const exact = [row.computing_s, row.exposed_wait_s, row.exposed_transfer_s].map(ns);
    exact.forEach((time, column) => assert.ok(Math.abs(time - times[column]) <= operations));
  }
}

test("the views of the whole run equal the summary", () =>
  withReport(browser, file, {}, async (page) => {
    await assertViewsEqual(page, summary);
    assert.match(await page.locator("#views-range").textContent(), /whole run/);
    const sizes = (await rowsOf(page, "Message sizes")).map((row) => row.slice(0, 3));
    assert.deepEqual(sizes, [["5 B to 8 B", 40, 320], ["16.4 kB to 32.8 kB", 40, 40 * 32768]]);
    assert.equal(await page.locator("img").count(), 0);
  }));

test("the views follow the timeline, and equal the summary of the range that they name", () =>
  withReport(browser, file, {}, async (page, timeline) => {
    await timeline.pointAt(0.6);
    await page.mouse.wheel(0, -200);
    const said = await page.locator("#views-range", { hasText: "--from" }).textContent();
    const part = summarise(...said.slice(said.indexOf("--from")).split(" "));
    assert.ok(part.duration_s < summary.duration_s);
    await assertViewsEqual(page, part);
  }));

test("tables sort and filter, and the matrix changes its measure", () =>
  withReport(browser, file, {}, async (page) => {
    const column = async (index) => (await rowsOf(page, "Functions")).map((row) => row[index]);
    const calls = summary.functions.map((row) => row.calls).sort((a, b) => b - a);
    for (const expected of [calls, calls.toReversed()]) {
      await page.locator("#view").getByRole("button", { name: "calls" }).click();
      assert.deepEqual(await column(1), expected);
    }
    await page.locator("#view").getByRole("searchbox").fill("allred");
    assert.deepEqual(await column(0), ["MPI_Allreduce"]);

    await page.getByRole("tab", { name: "Load balance" }).click();
    await page.keyboard.press("ArrowRight");
    await page.getByLabel("Colour by").selectOption("messages");
    assert.equal(await page.getByRole("img", { name: "Matrix of messages" }).locator("i").count(), 2);
    assert.match(await page.locator("#view .legend").textContent(), /up to 40$/);

    const card = page.locator('[data-table="Functions"]');
    await card.locator("summary").click();
    await card.getByRole("button", { name: "bytes" }).click();
    assert.equal(await card.locator("td").first().textContent(), "MPI_Isend");
  }));

test("a figure is saved as SVG and as PNG", () =>
  withReport(browser, file, {}, async (page) => {
    for (const [type, start] of [["SVG", /^<svg[^]*MPI_Allreduce/], ["PNG", /^.PNG/]]) {
      const download = page.waitForEvent("download");
      await page.getByRole("button", { name: `Save as ${type}` }).first().click();
      assert.match(readFileSync(await (await download).path(), "latin1"), start);
    }
  }));
