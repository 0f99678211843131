import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, test } from "node:test";

import { launchChromium, traceLateSender, traceProgram, withReport } from "./harness.js";

const MARKUP = "</script><img src=x>";
const { file, summary } = traceLateSender("20", MARKUP);
const browser = await launchChromium();
after(() => browser.close());

test("the verdict and the figures need no JavaScript", () =>
  withReport(browser, file, { javaScriptEnabled: false }, async (page) => {
    const text = await page.locator("body").innerText();
    const { title, evidence, felt, advice } = summary.findings[0];
    const warnings = summary.warnings.map((warning) => warning.message);
    for (const expected of [title, evidence, felt, advice, ...warnings, `${summary.messages.matched} messages`]) {
      assert.ok(text.includes(expected), expected);
    }
    assert.match(await page.getByRole("img", { name: "Time in MPI functions" }).textContent(), /MPI_Recv/);
    assert.match(await page.getByRole("img", { name: "Who sends to whom" }).textContent(), /2\.00 kB/);
    assert.equal(await page.getByRole("button").count(), 0);
  }));

for (const colorScheme of ["light", "dark"]) {
  test(`the timeline opens with the wait in sight (${colorScheme})`, () =>
    withReport(browser, file, { colorScheme }, async (_, timeline) => {
      assert.ok(Math.abs((await timeline.view()).length / summary.duration_s - 1) < 0.01);
      assert.ok((await timeline.shareColoured("--waiting")) > 0.1);
      assert.ok((await timeline.shareColoured("--sleep")) > 0.1);
    }));
}

test("wheel, drag and keys zoom and pan", () =>
  withReport(browser, file, {}, async (page, timeline) => {
    const { x, y } = await timeline.pointAt(0.5);
    const drag = async () => {
      await page.mouse.down();
      await page.mouse.move(x - 200, y);
      await page.mouse.up();
    };
    const press = (key) => () => page.keyboard.press(key);
    const steps = [
      ["wheel", () => page.mouse.wheel(0, -600), "length", -1],
      ["drag", drag, "from", 1],
      ["W", press("w"), "length", -1],
      ["A", press("a"), "from", -1],
      ["S", press("s"), "length", 1],
      ["D", press("d"), "from", 1],
      ["button", () => page.getByRole("button", { name: "Whole run" }).click(), "length", 1],
    ];
    for (const [name, act, measure, direction] of steps) {
      const before = await timeline.view();
      await act();
      assert.equal(Math.sign((await timeline.view())[measure] - before[measure]), direction, name);
    }
  }));

test("names from the trace stay text", () =>
  withReport(browser, file, {}, async (page, timeline) => {
    assert.ok((await page.locator("h1").textContent()).includes(MARKUP));
    assert.ok((await timeline.tooltipAt(0.5)).includes(`over ${MARKUP}`));
    assert.equal(await page.locator("img").count(), 0);
  }));

test("a message that is never received is reported as unmatched", () =>
  withReport(browser, traceProgram("unreceived.c", { ranks: 1 }).file, {}, async (page) => {
    assert.match(await page.locator("body").innerText(), /lacks the other end of 1 point-to-point operation/);
  }));

test("a trace too large for the page keeps its worst call, and says where it is coarse", () => {
  const large = traceLateSender("1200000", "world");
  assert.ok(statSync(large.file).size <= 25e6);
  return withReport(browser, large.file, {}, async (page, timeline) => {
    assert.match(await page.locator("#coarse").innerText(), /nearest to the findings/);
    assert.match(await timeline.status(), /only shares of time where dashed/);
    await timeline.pointAt(0.1);
    const whole = await timeline.view();
    await page.mouse.wheel(0, -2000);
    assert.ok((await timeline.view()).length < whole.length / 100);
    await page.getByRole("button", { name: "Show the worst call" }).first().click();
    const tooltip = await timeline.tooltipAt(0.52);
    assert.match(tooltip, /^MPI_Recv for .*\nin main \(late_sender\.c:\d+\)\non rank 1/);
    assert.match(tooltip, /waited .* for rank 0 \(late sender\)\nreceived 2\.00 kB from rank 0, tag 7/);
  });
});
