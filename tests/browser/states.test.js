// The expected times and sizes are those that states.c sets. A busy machine may turn computing into queuing.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { launchChromium, timesIn, traceProgram, tracePython, withReport } from "./harness.js";

const FIFO = "<img src=x>";
const PHASE_S = 0.4;
// The stack of a blocked thread is cut at a function that has a frame pointer.
const { file } = traceProgram("states.c", { ranks: 2, flags: ["-fomit-frame-pointer"] }, FIFO);
const source = readFileSync(new URL("states.c", import.meta.url), "utf8").split("\n");
const dozeLine = source.findIndex((line) => line.endsWith("// DOZE")) + 1;
const browser = await launchChromium();
after(() => browser.close());

const inReport = (name, check, options = {}) => test(name, () => withReport(browser, file, options, check));
const near = (found, expected, within) => assert.ok(Math.abs(found - expected) <= within, `${found} for ${expected}`);
const frame = (page, name) => page.getByRole("treeitem", { name: new RegExp(`^${name}\\b`) });
const timeOf = async (item) => timesIn((await item.getAttribute("aria-label")).split("; ")[1])[0];
const widthOf = (item) => item.evaluate((box) => box.offsetWidth / box.parentElement.offsetWidth);

inReport(
  "the time bar has each state's share, and fills its width",
  async (page) => {
    const text = await page.locator(".split .legend").innerText();
    for (const [label, phases] of [["sleeping", 1], ["in I/O", 1], ["waiting for other ranks", 2]]) {
      near(Number(text.match(new RegExp(`([\\d.]+)% ${label}`))[1]), (100 * phases) / 6, 4);
    }
    const widths = await Promise.all((await page.locator(".split rect").all()).map((it) => it.getAttribute("width")));
    near(widths.reduce((sum, width) => sum + Number(width), 0), 1, 0.01);
  },
  { javaScriptEnabled: false },
);

for (const colorScheme of ["light", "dark"]) {
  inReport(
    `a rank's own row shows its states, with the function and the file (${colorScheme})`,
    async (page, timeline) => {
      assert.match(await timeline.tooltipAt(0.2), /\nsampled here: grind, /);
      assert.match(await timeline.tooltipAt(0.53), /\non rank 1\nsampled here: doze, sleeping\n/);
      assert.match(await timeline.tooltipAt(0.85), new RegExp(`\nsampled here: fetch, in I/O on .*${FIFO}\n`));
      const [asleep, blocked] = [await timeline.shareColoured("--sleep"), await timeline.shareColoured("--files")];
      assert.ok(asleep > 0.03);
      near(asleep / blocked, 1, 0.2);
      assert.match(await page.locator("#timeline .legend").innerText(), /sleeping[^]*in I\/O/);
      assert.equal(await page.locator("img").count(), 0);
    },
    { colorScheme },
  );
}

inReport("the overview, which is drawn from summed bins, has the same states", async (page, timeline) => {
  await timeline.status();
  const shareOf = (colour) => timeline.shareColoured(colour, page.locator("#overview"));
  for (const colour of ["--sleep", "--files"]) near(await shareOf(colour), 1 / 6, 0.05);
});

inReport("the unfolded samples name the program's own function", async (_, timeline) => {
  await timeline.press("ArrowDown", "ArrowDown", "Enter");
  const { height } = await timeline.canvas.boundingBox();
  const tooltips = [];
  for (let down = height - 5; down > height / 2; down -= 10) {
    await timeline.pointAt(0.55, down);
    await timeline.status();
    tooltips.push(await timeline.page.locator("#tooltip").textContent());
  }
  near(timesIn(tooltips.find((text) => text.startsWith("doze, sleeping, for about")))[0], PHASE_S, 0.05);
});

inReport("the flame graph has each function's time, with MPI calls as leaves", async (page) => {
  for (const [name, phases] of [["doze", 1], ["fetch", 1], ["grind", 2], ["MPI_Barrier", 2]]) {
    near(await timeOf(frame(page, name)), phases * PHASE_S, 0.1);
    near(await widthOf(frame(page, name)), phases / 6, 0.04);
    assert.equal(await frame(page, name).getAttribute("aria-level"), "3");
  }
  await frame(page, "doze").hover();
  const tooltip = await page.getByRole("tooltip").textContent();
  assert.match(tooltip, new RegExp(`^doze \\(states\\.c:${dozeLine}\\)\n.* of all ranks\n(9\\d|100)% sleeping`));
});

inReport("the flame graph sets a rank against the others", async (page) => {
  await page.locator("#flame").getByLabel("Show").selectOption("rank 1 against the others");
  near(await widthOf(frame(page, "doze")), 1 / 3, 0.05);
  assert.equal(await frame(page, "doze").getAttribute("class"), "much-more");
  assert.equal(await frame(page, "main").getAttribute("class"), "computing");
  const [excess, mean] = timesIn((await frame(page, "grind").getAttribute("aria-label")).split("; ")[2]);
  near(excess, 0, 0.1);
  near(mean, PHASE_S, 0.1);
});

inReport("the flame graph follows the timeline's range", async (page, timeline) => {
  await timeline.pointAt(0.53);
  await page.mouse.wheel(0, -800);
  await page.locator("#flame output", { hasText: "--from" }).waitFor();
  const { length } = await timeline.view();
  assert.ok(length < PHASE_S);
  near(await timeOf(frame(page, "doze")), length, 0.03);
  assert.equal(await frame(page, "(grind|fetch)").count(), 0);
});

inReport("the flame graph zooms by pointer and by keys", async (page) => {
  await frame(page, "doze").click();
  assert.deepEqual([await widthOf(frame(page, "doze")), await frame(page, "grind").count()], [1, 0]);
  for (const key of ["Escape", "ArrowRight"]) await page.keyboard.press(key);
  assert.match(await page.getByRole("tooltip").textContent(), /^fetch /);
  await page.keyboard.press("Enter");
  assert.equal(await widthOf(frame(page, "fetch")), 1);
  await page.keyboard.press("ArrowUp");
  assert.match(await page.locator(":focus").textContent(), /^main$/);
  assert.equal(await page.locator('#flame [tabindex="0"]').count(), 1);
});

inReport("the memory figures show each rank, and the host against its limit", async (page) => {
  const ranks = page.getByRole("img", { name: "Memory of ranks" });
  const sizes = [...(await ranks.textContent()).matchAll(/([\d.]+) MB/g)].map(([, size]) => Number(size));
  near(Math.max(...sizes), 230, 30);
  const endsPx = await ranks.locator("polyline").evaluateAll((lines) => lines.map((it) => [...it.points].at(-1).y));
  assert.ok(Math.max(...endsPx) - Math.min(...endsPx) > 150, `${endsPx}`);
  assert.match(await page.getByRole("img", { name: "Memory of hosts" }).textContent(), /100%[^]*the limit/);
});

test("without samples, nothing is called computing", () => {
  const unsampled = traceProgram("states.c", { ranks: 2, settings: { RANKSCOPE_SAMPLE: "off" } }, FIFO);
  return withReport(browser, unsampled.file, {}, async (page, timeline) => {
    assert.match(await timeline.tooltipAt(0.5), /\n100% outside MPI, state unknown\n/);
    assert.match(await page.locator(".split").innerText(), /% outside MPI/);
    assert.match(await page.locator("#flame-keys").innerText(), /has no samples/);
    assert.doesNotMatch((await page.locator(".legend").allInnerTexts()).join(), /computing/);
  });
});

test("the Python line that causes a finding is quoted", () =>
  withReport(browser, tracePython("../programs/outside_mpi/late.py", "doze").file, {}, async (page) => {
    const cause = page.locator(".excerpt", { hasText: "Cause: doze (late.py:" }).first();
    assert.match(await cause.locator("[aria-current]").textContent(), /time\.sleep\(0\.007\) {2}# DOZE$/);
  }));
