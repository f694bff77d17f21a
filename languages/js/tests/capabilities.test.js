import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  ask,
  boolean,
  cache,
  callTool,
  config,
  files,
  integer,
  storage,
  ToolError,
} from "../sdk/index.js";
import { callable } from "./support.js";

function increment() {
  storage.put("n", (storage.get("n") ?? 0) + 1);
  return storage.get("n");
}

test("a failed call's writes vanish", async () => {
  const call = callable(
    async ({ fail }) => {
      const count = increment();
      if (fail) throw new ToolError("as asked");
      return count;
    },
    { input: { fail: boolean().default(false) } },
  );

  await assert.rejects(call({ fail: true }), { message: "as asked" });
  assert.deepEqual(await Promise.all([call(), call()]), [1, 2]);
});

test("a read-only tool cannot write", async () => {
  await assert.rejects(callable(increment, { readOnly: true })(), /read-only/);
});

test("a scan goes on through its pages, in order", async () => {
  const keys = Array.from({ length: 400 }, (_, index) => `k${1000 + index}`);
  const call = callable(() => {
    for (const key of ["z", ...keys.toReversed()]) storage.put(key, key);
    return [...storage.scan("k", keys[0])];
  });

  assert.deepEqual(
    await call(),
    keys.slice(1).map((key) => [key, key]),
  );
});

test("a cached value lasts for its lifetime", async () => {
  const call = callable(() => {
    cache.put("kept", 1, Infinity);
    cache.put("gone", 2, 0);
    return [cache.get("kept"), cache.get("gone")];
  });

  assert.deepEqual(await call(), [1, null]);
});

test("an error about a setting does not quote it", async () => {
  const call = callable(() => config({ port: integer() }), {
    script: { config: { port: "hush" } },
  });

  await assert.rejects(
    call(),
    ({ message }) => /config.port/.test(message) && !/hush/.test(message),
  );
});

test("other tools are scripted", async () => {
  const script = { tools: { a__double: ({ n }) => ({ n: n * 2 }) } };

  assert.equal(await callable(() => callTool("a__double", { n: 2 }).n, { script })(), 4);
  await assert.rejects(callable(() => callTool("a__other"), { script })(), /`tools.a__other`/);
});

test("a tool runs again for each answer, and writes once", async () => {
  const script = { answer: (message) => (message === "First?" ? { ok: true } : undefined) };
  const fields = { ok: boolean() };
  const call = callable(() => [increment(), ask("First?", fields), ask("Next?", fields)], {
    script,
  });

  assert.deepEqual(await call(), [1, { ok: true }, null]);
});

test("files are written, listed and read", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "pegboard-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const call = callable(() => {
    files.write(`${folder}/x/../a`, "é");
    return [files.list(folder), files.readText(`${folder}/a`)];
  });

  assert.deepEqual(await call(), [[{ name: "a", isFolder: false }], "é"]);
  await assert.rejects(callable(() => files.readText(`${folder}/b`))(), /no such file/);
});

test("a redirect keeps secrets within their origin", async () => {
  for (const [status, target, expected] of [
    [307, "https://a.example/end", ["POST", "secret", "data"]],
    [303, "https://a.example/end", ["GET", "secret", ""]],
    [307, "https://b.example/end", ["POST", null, "data"]],
  ]) {
    const serve = async (request) =>
      request.url === target
        ? Response.json([request.method, request.headers.get("x-key"), await request.text()])
        : Response.redirect(target, status);
    const post = async () => {
      const init = { method: "POST", headers: { "X-Key": "secret" }, body: "data" };
      const response = await fetch("https://a.example/", init);
      return [response.url, await response.json()];
    };

    assert.deepEqual(await callable(post, { script: { fetch: serve } })(), [target, expected]);
  }
});

test("endless redirects are an error", async () => {
  const script = { fetch: (request) => Response.redirect(request.url) };

  await assert.rejects(callable(() => fetch("https://a.example/"), { script })(), /10 redirects/);
});
