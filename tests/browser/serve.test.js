import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { TRACE_ANALYZE, launchChromium, traceLateSender, withAddress } from "./harness.js";

const { file } = traceLateSender("20", "world");

async function serve() {
  const server = spawn(TRACE_ANALYZE, ["serve", "trace"], { cwd: dirname(file), stdio: ["ignore", "pipe", "ignore"] });
  after(() => server.kill());
  const [address] = await once(createInterface(server.stdout), "line");
  return new URL(address);
}

const [address, other] = [await serve(), await serve()];

async function statusOf(path, headers = {}) {
  const [response] = await once(get(new URL(path, address), { headers, agent: false }), "response");
  return response.resume().statusCode;
}

test("the server answers only at the printed address, under a local host name", async () => {
  assert.match(address.href, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  assert.equal(await statusOf(""), 200);
  assert.equal(await statusOf("", { host: "localhost:9000" }), 200);
  for (const host of ["example.test", "localhost.example.test"]) assert.equal(await statusOf("", { host }), 403);
  for (const path of ["/", "/blocks/1", other.pathname, `${address.pathname.slice(0, -2)}/`]) {
    assert.equal(await statusOf(path), 403, path);
  }
  for (const path of ["blocks/999999", "blocks/x", "report.html"]) assert.equal(await statusOf(path), 404, path);
});

test("the served viewer fetches the exact calls", async () => {
  const browser = await launchChromium();
  after(() => browser.close());
  await withAddress(browser, address.href, {}, async (page, timeline) => {
    assert.match(await timeline.tooltipAt(0.5), /MPI_Recv[^]*received 2\.00 kB from rank 0, tag 7/);
    const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.name));
    assert.ok(fetched.some((name) => name.startsWith(`${address.href}blocks/`)));
    await page.getByRole("tab", { name: "Functions" }).waitFor();
    await page.getByRole("treeitem", { name: /^MPI_Recv/ }).first().waitFor();
  });
});
