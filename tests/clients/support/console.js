// The console in the machine's Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { newClient, sdks, startPegboard } from "./pegboard.js";
import { defer, local } from "./processes.js";

const SETTINGS = { reducedMotion: "reduce", viewport: { width: 1360, height: 860 } };

export function launchBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" });
  return chromium.launch({
    executablePath: executablePath.trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/**
 * A host, a signed-in page and an agent. The test fails if the page reloads by itself, throws,
 * breaks its policy or asks another origin for anything.
 */
export async function openConsole(t, browser, config = {}, profile = undefined) {
  const board = await startPegboard(t, { plugins: { text: { enabled: false } }, ...config });
  const context = await browser.newContext(SETTINGS);
  const [page, link, faults] = [await context.newPage(), await board.run("console", "--print"), []];
  const { origin } = new URL(link);
  defer(t, () => context.close().then(() => assert.deepEqual(faults, [])));
  await context.route(
    (url) => url.origin !== origin,
    (route) => faults.push(route.request().url()) && route.abort(),
  );
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security/.test(message.text()) && faults.push(message.text()),
  );
  page.on("dialog", (dialog) =>
    dialog.type() !== "alert" ? dialog.accept() : faults.push(dialog.message()),
  );
  await page.goto(link);

  const agent = newClient(t, sdks.v2);
  await agent.connect(await board.transport(sdks.v2, "stdio", undefined, profile));
  const tasks = async (tool, input) => {
    const { structuredContent, content, isError } = await agent.call(`tasks__${tool}`, input);
    assert.ok(!isError, content[0].text);
    return structuredContent;
  };
  return {
    board,
    page,
    agent,
    tasks,
    visit: (path) => page.goto(origin + path),
    /** Runs `steps`, and checks that they made the page load no new document. */
    async withoutReload(steps) {
      await page.evaluate(() => Object.assign(window, { isOriginal: true }) && undefined);
      await steps();
      assert.ok(await page.evaluate(() => window.isOriginal));
    },
  };
}

export async function seriousFindings(page) {
  await page.evaluate(readFileSync(local("node_modules/axe-core/axe.min.js"), "utf8"));
  const { violations, passes } = await page.evaluate(() => window.axe.run({ preload: false }));
  assert.ok(passes.length > 10);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return serious.map(
    ({ id, nodes }) => `${page.url()} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`,
  );
}
