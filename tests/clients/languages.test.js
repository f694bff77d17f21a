// Follows docs/plugins.md word for word in each language, and goes on to `plugin dev`.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { newClient, sdks, startPegboard, textOf } from "./support/pegboard.js";
import { defer, local, start, temporaryFolder, until } from "./support/processes.js";
import { startRegistry } from "./support/registry.js";

const timeout = 900_000;

/** The first block of code under a heading. */
function example(page, heading) {
  const [, section] = readFileSync(local(`../../docs/${page}`), "utf8").split(`# ${heading}\n`);
  return /```\w+\n(.*?)```/s.exec(section)[1];
}

/** An empty folder, and a host with a connected client. */
class Author {
  static async whoFollowed(t, heading) {
    const author = new Author();
    author.t = t;
    author.board = await startPegboard(t, { plugins: { text: { enabled: false } } });
    author.project = join(author.board.shell.cwd, "hello");
    author.client = newClient(t, sdks.v2, { capabilities: { elicitation: { form: {} } } });
    await author.client.connect(await author.board.transport(sdks.v2, "stdio"));

    const { host } = await startRegistry(t);
    const printed = await author.run(`REGISTRY=${host}\n${example("plugins.md", heading)}`);

    assert.match(printed, /^\/.*\/hello\/dist\/hello\.wasm$/m);
    assert.match(printed, /\nHello, Ada!\n$/);
    return author;
  }

  start(script) {
    return start(this.t, { command: "bash", args: ["-euc", script], ...this.board.shell });
  }

  async run(script) {
    const { code, stdout, stderr } = await this.start(script).ended;
    assert.equal(code, 0, `${script}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Gives a function that waits until `plugin dev` has printed something more. */
  develop(script) {
    const { child } = this.start(script);
    let unread = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (it) => (unread += it));
    return async (pattern) => {
      await until(
        this.t,
        () => pattern.test(unread) || /watching for/.test(unread) || child.exitCode,
      );
      assert.match(unread, pattern);
      unread = "";
    };
  }

  async text(tool, input = {}) {
    return textOf(await this.client.call(`dev__${tool}`, input));
  }

  async error(tool, input = {}) {
    const { isError, content } = await this.client.call(`dev__${tool}`, input);
    assert.ok(isError, content[0].text);
    return content[0].text;
  }
}

/** Answers with what it was sent. */
async function startEchoServer(t) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    if (url === "/moved") response.writeHead(302, { location: "/here" });
    response.end([method, url, headers.authorization, await text(request)].join(" ").trim());
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  defer(t, () => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function useEveryCapability(t, author, source) {
  const file = source.split("/").pop();
  copyFileSync(local(`../fixtures/${source}`), join(author.project, file));
  const options = `--key dev --yes --set url=${await startEchoServer(t)}`;
  await author.develop(`exec pegboard plugin dev hello ${options} <<< "Bearer canary"`)(/is live/);
  const json = async (tool, input) => JSON.parse(await author.text(tool, input));

  for (const text of [1, 10_000].map((times) => '"é" 日本 🙂\n'.repeat(times))) {
    assert.equal(await author.text("echo", { text }), text);
  }
  assert.equal(await author.text("count"), "1");
  assert.equal(await author.error("count", { fail: true }), "as asked");
  assert.equal(await author.text("count"), "2");
  assert.deepEqual(await json("keys", { prefix: "" }), ["n"]);
  await author.text("remember", { key: "a", value: "fern" });
  assert.equal(await author.text("remember", { key: "a" }), "fern");
  assert.equal(await author.text("greeting"), "hi");
  assert.equal((await json("fetch", { path: "/moved" })).text, "GET /here Bearer canary");
  assert.equal((await json("fetch", { path: "/a", body: "é" })).text, "POST /a Bearer canary é");
  assert.equal(await author.text("add_task", { title: "Water the ferns" }), "T-1");
  assert.equal((await json("whoami")).list, "inbox");
  author.client.setRequestHandler(sdks.v2.elicit, () => ({
    action: "accept",
    content: { ok: true },
  }));
  assert.equal(await author.text("confirm"), "yes");
  assert.equal((await author.client.call("dev__picture", {})).content[0].data, "AQID");
  const shapes = { numbers: [1, "5"], mode: "max", point: { x: 0.5, y: 1 } };
  assert.deepEqual(await json("shapes", shapes), { value: 5, x: 0.5 });
  const crash = await author.error("crash");
  for (const part of ["boom", "explode", file]) assert.ok(crash.includes(part), crash);

  const path = join(temporaryFolder(t), "note");
  writeFileSync(path, "moss");
  const grant = (await author.error("read", { path })).split("\n").pop();
  const config = join(author.board.home, "pegboard.toml");
  const granted = readFileSync(config, "utf8").replace(
    "[plugins.dev]",
    `$&\n${grant}\nisolate = "call"`,
  );
  writeFileSync(config, granted);
  await author.board.status();
  assert.equal(await author.text("read", { path }), "moss");
  assert.notEqual(await author.text("random"), await author.text("random"));
}

// Each spends much of its time on one core.
describe("an author", { concurrency: 3 }, () => {
  test("in Rust", { timeout }, async (t) => {
    const author = await Author.whoFollowed(t, "Rust");
    assert.match(await author.run("cd hello && cargo test"), /1 passed/);
    const save = (source) => writeFileSync(join(author.project, "src/lib.rs"), source);
    let changes = 0;
    author.client.setNotificationHandler("notifications/tools/list_changed", () => changes++);

    const printed = author.develop("exec pegboard plugin dev hello --key dev");
    await printed(/`dev` is live/);
    save("fn half_written(");
    await printed(/nothing was swapped/);
    assert.equal(await author.text("greet", { name: "Bo" }), "Hello, Bo!");

    const before = changes;
    save(example("plugins.md", "Writing one in Rust"));
    await printed(/`dev` is live/);
    assert.equal(await author.text("longest", { text: "a bbb cc", count: 1 }), '["bbb"]');
    assert.ok(changes > before);
    assert.match(await author.run("cd hello && cargo test"), /longest_comes_first ... ok/);
  });

  test("in Python", { timeout }, async (t) => {
    const author = await Author.whoFollowed(t, "Python");
    await author.run("cd hello && python3 -m unittest");

    writeFileSync(join(author.project, "plugin.py"), example("languages.md", "Python"));
    const call = `import plugin; from pegboard import http, testing
host = testing.Host(config={"url": "https://a.example"}, http={"GET https://a.example/Oslo": http.Response(body=b"rain")})
print(host.call("forecast", city="Oslo").text)`;
    assert.equal(await author.run(`cd hello && python3 -c '${call}'`), "rain\n");

    await useEveryCapability(t, author, "python/plugin.py");
  });

  test("in JavaScript", { timeout }, async (t) => {
    const author = await Author.whoFollowed(t, "JavaScript");
    assert.match(await author.run("cd hello && node --test"), /pass 1/);

    writeFileSync(join(author.project, "plugin.js"), example("languages.md", "JavaScript"));
    const call = `import plugin from "./plugin.js"; import { TestHost } from "./pegboard/testing.js";
const world = { config: { url: "https://a.example" }, fetch: () => new Response("rain") };
console.log(await new TestHost(plugin, world).call("forecast", { city: "Oslo" }));`;
    assert.equal(await author.run(`cd hello && node --input-type=module -e '${call}'`), "rain\n");

    await useEveryCapability(t, author, "js/plugin.js");
  });
});
