// @playwright/mcp on the machine's Chromium, under the key `browser`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { newClient, sdks, startPegboard, textOf } from "./support/pegboard.js";
import { defer, local, temporaryFolder, until } from "./support/processes.js";

test("each caller has a browser, and none outlives the host", { timeout: 120_000 }, async (t) => {
  const site = await serveSite(t);
  const chromium = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const args = ["--headless", "--isolated", "--executable-path", chromium];
  if (process.getuid() === 0) args.push("--no-sandbox");
  // Every process of these browsers names a profile or a crash folder in here.
  const folder = temporaryFolder(t);
  const env = { TMPDIR: folder, HOME: folder };
  const browser = { command: local("node_modules/.bin/playwright-mcp"), args, env };
  const board = await startPegboard(t, { servers: { browser } });

  const [ada, bob] = [newClient(t, sdks.v1), newClient(t, sdks.modern)];
  await ada.connect(await board.transport(sdks.v1, "stdio"));
  await bob.connect(await board.transport(sdks.modern, "http"));
  const see = async (client) => textOf(await client.call("browser__browser_snapshot", {}));
  const visit = async (client, path) => {
    textOf(await client.call("browser__browser_navigate", { url: site + path }));
    return see(client);
  };

  await visit(ada, "/sign-in/ada");
  assert.match(await visit(ada, "/"), /Welcome, ada/);
  assert.match(await visit(bob, "/"), /Welcome, stranger/);
  assert.match(await see(ada), /Welcome, ada/);
  const { content } = await bob.call("browser__browser_take_screenshot", {});
  const image = content.find((it) => it.type === "image");
  assert.match(image?.data ?? JSON.stringify(content), /^iVBORw0KGgo/);

  const running = () => commandLines().filter((line) => line.includes(folder));
  const profiles = running().flatMap((line) => line.match(/--user-data-dir=\S+/) ?? []);
  assert.equal(new Set(profiles).size, 2);

  process.kill((await board.status()).pid, "SIGKILL");
  await until(t, () => running().length === 0);
});

function commandLines() {
  return execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).split("\n");
}

/** A site that remembers in a cookie who signed in. Gives its origin. */
async function serveSite(t) {
  const server = createServer((request, response) => {
    const [, signingIn] = request.url.match(/^\/sign-in\/(\w+)$/) ?? [];
    if (signingIn) response.setHeader("Set-Cookie", `user=${signingIn}; Path=/`);
    const [, user = "stranger"] = request.headers.cookie?.match(/user=(\w+)/) ?? [];
    response.setHeader("Content-Type", "text/html");
    response.end(`<!doctype html><title>Ferns</title><h1>Welcome, ${user}</h1>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
