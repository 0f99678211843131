// Traces a real run, and opens its report in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
export const TRACE_ANALYZE = resolve(process.env.TRACE_ANALYZE ?? beside("../../target/release/trace-analyze"));
const OPEN_MPI_SETTINGS = {
  OMPI_ALLOW_RUN_AS_ROOT: "1",
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  OMPI_MCA_rmaps_base_oversubscribe: "1",
};

/** Calls `record` to make a trace, in a folder that is removed when the tests end. */
function reportOf(record, settings = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "rankscope-browser-"));
  process.on("exit", () => rmSync(cwd, { recursive: true }));
  const env = { ...process.env, ...OPEN_MPI_SETTINGS, ...settings };
  const options = { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity };
  const run = (program, ...words) => execFileSync(program, words, options);
  record(run);
  const summarise = (...options) => JSON.parse(run(TRACE_ANALYZE, "summary", "trace", "--json", ...options));
  return {
    file: join(cwd, "report.html"),
    summarise,
    get summary() {
      return summarise();
    },
  };
}

/** Runs a program of this folder. */
export const traceProgram = (source, { ranks, fails = false, flags = [], settings }, ...programArguments) =>
  reportOf((run) => {
    run("mpicc", "-g", "-pthread", ...flags, beside(source), "-o", "app");
    const job = ["mpirun", "-np", String(ranks), "./app", ...programArguments];
    const record = () => run(TRACE_ANALYZE, "run", "-o", "trace", "--", ...job);
    if (fails) assert.throws(record);
    else record();
  }, settings);

export const traceLateSender = (...words) => traceProgram("late_sender.c", { ranks: 2 }, ...words);

/** Runs a script on two ranks. */
export const tracePython = (source, ...words) =>
  reportOf((run) => {
    run(TRACE_ANALYZE, "run", "-o", "trace", "--", "mpirun", "-np", "2", "python3", beside(source), ...words);
  });

/** The synthetic job of `format/examples/ring.rs`. */
export const traceRing = (ranks, calls) =>
  reportOf((run) => {
    const example = ["--manifest-path", beside("../../format/Cargo.toml"), "--example", "ring"];
    run("cargo", "run", "--release", ...example, "--", String(ranks), String(calls), "trace");
    run(TRACE_ANALYZE, "trace", "report.html");
  });

/** The times in a text, in seconds. */
export function timesIn(text) {
  const unit = { s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };
  return [...text.replace("−", "-").matchAll(/(-?[\d.]+) (\S?s)\b/g)].map(([, number, name]) => number * unit[name]);
}

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; `cargo xtask test` installs it");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export const withReport = (browser, file, options, use) =>
  withAddress(browser, pathToFileURL(file).href, { offline: true, ...options }, use);

/** Gives `use` the open report, then fails if the page logged an error or requested any other resource. */
export async function withAddress(browser, address, options, use) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => {
    if (!request.url().startsWith(address) && !request.url().startsWith("blob:")) errors.push(request.url());
  });
  try {
    await page.goto(address);
    await use(page, new Timeline(page));
  } finally {
    await page.close();
    assert.deepEqual(errors, []);
  }
}

class Timeline {
  constructor(page) {
    this.page = page;
    this.canvas = page.locator('canvas[aria-busy="false"]');
  }

  /** The line under the timeline, once all is drawn. */
  async status() {
    await this.page.evaluate(() => new Promise(globalThis.requestAnimationFrame));
    await this.canvas.waitFor();
    return this.page.locator("#status").textContent();
  }

  /** The length of the view and its start, in seconds. */
  async view() {
    const [length, from] = timesIn(await this.status());
    return { length, from };
  }

  /** Moves the pointer to a fraction of the width of the last lane, or `down` pixels down, and returns the place. */
  async pointAt(fraction, down) {
    await this.canvas.scrollIntoViewIfNeeded();
    const box = await this.canvas.boundingBox();
    const [x, y] = [box.x + fraction * box.width, box.y + (down ?? box.height - 25)];
    await this.page.mouse.move(x, y);
    return { x, y };
  }

  async tooltipAt(fraction, down) {
    await this.pointAt(fraction, down);
    await this.status();
    return this.page.getByRole("tooltip").textContent();
  }

  async details() {
    await this.status();
    return this.page.locator("#details > p").textContent();
  }

  /** Presses keys on the timeline, and returns the details. */
  async press(...keys) {
    for (const key of keys) {
      await this.canvas.press(key);
      await this.status();
    }
    return this.details();
  }

  /** The share of the canvas that has the colour of a CSS variable. */
  shareColoured(variable, canvas = this.canvas) {
    return canvas.evaluate((canvas, variable) => {
      const hex = globalThis.getComputedStyle(canvas).getPropertyValue(variable).trim();
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const pixels = new DataView(data.buffer);
      let matches = 0;
      for (let at = 0; at < data.length; at += 4) matches += pixels.getUint32(at) === parseInt(`${hex.slice(1)}ff`, 16);
      return matches / (canvas.width * canvas.height);
    }, variable);
  }
}
