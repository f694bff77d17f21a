import assert from "node:assert/strict";
import { test } from "node:test";
import { explain } from "../sdk/component/backtrace.js";
import {
  array,
  choice,
  image,
  integer,
  object,
  plugin,
  string,
  ToolError,
  tool,
} from "../sdk/index.js";
import { callable } from "./support.js";

const input = {
  name: string("Who"),
  sizes: array(integer("A size", { minimum: 1 })).default([1]),
  style: object({ mode: choice(["a", "b"]) }).optional(),
};

test("the input becomes a schema", () => {
  const { listing } = tool({ name: "t", description: "", input }, () => {});

  assert.deepEqual(JSON.parse(listing.inputSchema), {
    type: "object",
    properties: {
      name: { type: "string", description: "Who" },
      sizes: {
        type: "array",
        items: { type: "integer", description: "A size", minimum: 1 },
        default: [1],
      },
      style: {
        type: "object",
        properties: { mode: { type: "string", enum: ["a", "b"] } },
        required: ["mode"],
        additionalProperties: false,
      },
    },
    required: ["name"],
    additionalProperties: false,
  });
});

test("null and absence give a fresh default", async () => {
  const call = callable(({ sizes }) => sizes.push(2), { input });

  assert.equal(await call({ name: "" }), 2);
  assert.equal(await call({ name: "", sizes: null, style: null }), 2);
});

test("a bad argument is named", async () => {
  const call = callable(() => {}, { input });

  for (const [given, message] of [
    [{}, "`name` is required"],
    [{ name: 1 }, "`name` must be a string"],
    [{ name: "", sizes: [1, 0] }, "`sizes[1]` must be at least 1"],
    [{ name: "", sizes: [2 ** 53] }, "`sizes[0]` must be an integer of at most 53 bits"],
    [{ name: "", style: { mode: "c" } }, "`style.mode` must be one of a, b"],
    [{ nome: "" }, "`nome` is unknown; the known names are: name, sizes, style"],
  ]) {
    await assert.rejects(call(given), { message });
  }
});

test("what a tool returns becomes its result", async () => {
  const picture = image(Uint8Array.of(1), "image/png");
  const text = { tag: "text", val: "a" };

  for (const [returned, content] of [
    ["a", [text]],
    [Promise.resolve("a"), [text]],
    [undefined, []],
    [["a"], [{ tag: "json", val: '["a"]' }]],
    [
      ["a", picture],
      [text, { tag: "image", val: picture }],
    ],
  ]) {
    const tools = [tool({ name: "t", description: "" }, () => returned)];
    assert.deepEqual(await plugin({ tools }).call("t", {}), content);
  }
});

test("needs take the contract's form", () => {
  const { needs } = plugin({ tools: [], needs: { hosts: ["a", "b"], questions: true } });

  assert.deepEqual(needs, [
    { capability: "hosts", detail: '"a"' },
    { capability: "hosts", detail: '"b"' },
    { capability: "questions", detail: "true" },
  ]);
});

test("a mistake in a definition fails at once", () => {
  const define = (more) => tool({ name: "t", description: "", ...more }, () => {});

  assert.throws(() => define({ readonly: true }), /unknown option `readonly`/);
  assert.throws(() => define({ input: { name: string } }), /`name` has no type/);
  assert.throws(() => plugin({ tools: [define(), define()] }), /two tools are named `t`/);
  assert.throws(() => plugin({ tools: [], needs: { host: [] } }), /unknown option `host`/);
});

test("a backtrace holds the author's frames, and a deliberate error has none", () => {
  const origins = () => ({ files: ["plugin.js"], lines: [0, [0, 7], [0, 9]] });
  const error = new Error("boom", { cause: new ToolError("as asked") });
  error.stack = "explode$1@main.js:2:8\ncall@main.js:1:1\nasync*tools<@main.js:3:2\n";

  assert.deepEqual(explain(error, origins).split("\n"), [
    "Error: boom",
    "    at explode (plugin.js:7)",
    "    at <anonymous> (plugin.js:9)",
    "caused by as asked",
  ]);
});
