import assert from "node:assert/strict";
import { test } from "node:test";
import { TestHost } from "./pegboard/testing.js";
import plugin from "./plugin.js";

test("greets by name", async () => {
  const host = new TestHost(plugin);

  assert.equal(await host.call("greet", { name: "world" }), "Hello, world!");
});
