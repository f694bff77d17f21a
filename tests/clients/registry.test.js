// Publishing and installing plugins with a real registry, oras and cosign.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, copyFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "smol-toml";
import { startPegboard } from "./support/pegboard.js";
import { defer, start, until } from "./support/processes.js";
import { login, Publisher, startRegistry } from "./support/registry.js";

const timeout = 120_000;
const oldFormat = "--new-bundle-format=false";

/** A plain component that exports `edition: func() -> u32`, which gives a number below 64. */
function component(number) {
  const name = (text) => [text.length, ...Buffer.from(text)];
  const sized = (id, bytes) => [id, bytes.length, ...bytes];
  const only = (id, ...entry) => sized(id, [1, ...entry]);
  const core = [
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    only(1, 0x60, 0, 1, 0x7f), // (type (func (result i32)))
    only(3, 0), // (func (type 0))
    only(7, ...name("f"), 0, 0), // (export "f" (func 0))
    only(10, 4, 0, 0x41, number, 0x0b), // i32.const
  ];
  const sections = [
    [0, 0x61, 0x73, 0x6d, 0x0d, 0, 1, 0],
    sized(1, core.flat()),
    only(2, 0, 0, 0), // (core instance (instantiate 0))
    only(7, 0x40, 0, 0, 0x79), // (type (func (result u32)))
    only(6, 0, 0, 1, 0, ...name("f")), // (alias core export 0 "f" (core func))
    only(8, 0, 0, 0, 0, 0), // (func (type 0) (canon lift (core func 0)))
    only(11, 0, ...name("edition"), 1, 0, 0), // (export "edition" (func 0))
  ];
  return Buffer.from(sections.flat());
}

const hexOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
const digestOf = (reference) => reference.split("@")[1];
const bare = (reference) => reference.replace("oci://", "");
const adding = (source, ...more) => ["plugin", "add", source, "--key", "demo", "--yes", ...more];
const updating = (...source) => ["plugin", "update", "demo", ...source, "--yes"];

function fileOf(board, name) {
  const path = join(board.home, name);
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

/** The edition that answers calls, if any does. */
async function running(board) {
  const { code, stdout } = await board.attempt("call", "demo__edition");
  return code === 0 ? Number(/\d+/.exec(stdout)) : undefined;
}

/** Runs a command that must fail with this complaint, and change nothing. */
async function refused(board, args, complaint) {
  const state = async () => [
    fileOf(board, "pegboard.toml"),
    fileOf(board, "pegboard.lock"),
    await running(board),
  ];
  const before = await state();
  const { code, stdout, stderr } = await board.attempt(...args);
  assert.notEqual(code, 0, stdout);
  assert.match(stderr, complaint);
  assert.deepEqual(await state(), before);
}

async function setUp(t, options) {
  const registry = await startRegistry(t, options);
  const publisher = new Publisher(t);
  const board = await startPegboard(t, {});
  const source = `oci://${registry.host}/tools/demo:stable`;
  const file = (number) => publisher.write("demo.wasm", component(number));
  /** Moves the tag to this edition, and gives the reference by digest. */
  const publish = async (number) =>
    (await board.run("plugin", "publish", file(number), source)).split("\n").at(-1);
  const comesToRun = (number, on = board) => until(t, async () => (await running(on)) === number);
  return { registry, publisher, board, source, file, publish, comesToRun };
}

test("oras and pegboard read what the other wrote", { timeout }, async (t) => {
  const { registry, publisher, board, source, file, publish, comesToRun } = await setUp(t);
  const published = await publish(1);
  assert.equal(await publish(1), published);
  const digest = await publisher.oras("resolve", "--plain-http", bare(source));
  assert.equal(published, `oci://${registry.host}/tools/demo@${digest}`);

  const fetch = (part) => publisher.oras("manifest", part, "--plain-http", bare(source));
  const { config, layers } = JSON.parse(await fetch("fetch"));
  assert.equal(config.mediaType, "application/vnd.wasm.config.v0+json");
  assert.deepEqual([layers.length, layers[0].mediaType], [1, "application/wasm"]);
  assert.deepEqual(JSON.parse(await fetch("fetch-config")).component.exports, ["edition"]);
  await publisher.oras("pull", "--plain-http", "--output", "pulled", bare(source));
  const title = layers[0].annotations["org.opencontainers.image.title"];
  assert.deepEqual(publisher.read(join("pulled", title)), component(1));

  file(2);
  await publisher.oras("push", "--plain-http", bare(source), "demo.wasm:application/wasm");
  await board.run(...adding(source));
  await comesToRun(2);
  const hex = hexOf(component(2));
  const manifest = await publisher.oras("resolve", "--plain-http", bare(source));
  const locked = parse(fileOf(board, "pegboard.lock")).plugins.demo;
  assert.deepEqual([locked.source, locked.digest], [source, `sha256:${hex}`]);
  assert.equal(locked.manifest, manifest);
  assert.deepEqual(readFileSync(join(board.home, "plugins", `${hex}.wasm`)), component(2));

  publisher.write("image.json", "{}");
  const imageConfig = "image.json:application/vnd.oci.image.config.v1+json";
  await publisher.oras("push", "--plain-http", "--config", imageConfig, bare(source), "image.json");
  await refused(board, updating(), /is a container image/);
  await refused(board, updating(`${source}r`), /not found/);

  await board.run("plugin", "remove", "demo");
  await comesToRun(undefined);
  assert.doesNotMatch(fileOf(board, "pegboard.lock") ?? "", /demo/);
});

for (const [format, flags, suffix] of [
  ["cosign 3's bundle", [], ""],
  ["cosign 2's tag", [oldFormat], ".sig"],
]) {
  test(`a key requires its own signature in ${format}`, { timeout }, async (t) => {
    const { registry, publisher, board, source, publish, comesToRun } = await setUp(t);
    const [owner] = await Promise.all(["owner", "stranger"].map((it) => publisher.makeKey(it)));
    const sign = (key, reference) => publisher.cosign("sign", key, ...flags, bare(reference));
    const add = adding(source, "--verify-key", owner);

    const first = await publish(1);
    await refused(board, add, /has no signature/);
    await sign("stranger", first);
    await refused(board, add, /no valid signature/);
    publisher.write("facts.json", "{}");
    const facts = ["--predicate", "facts.json", "--type", "https://example.com/facts"];
    await publisher.cosign("attest", "owner", ...flags, ...facts, bare(first));
    await refused(board, add, /no valid signature/);
    await sign("owner", first);
    await board.run(...add);
    await comesToRun(1);

    const second = await publish(2);
    await refused(board, updating(), /has no signature/);
    const tagOf = (reference) => `${digestOf(reference).replace(":", "-")}${suffix}`;
    const signatures = `${registry.host}/tools/demo:${tagOf(first)}`;
    await publisher.oras("tag", "--plain-http", signatures, tagOf(second));
    await refused(board, updating(), /no valid signature/);
    await sign("owner", second);
    await board.run(...updating());
    await comesToRun(2);
  });
}

test("a key for all plugins requires a signature beside a URL", { timeout }, async (t) => {
  const { publisher, board, file, comesToRun } = await setUp(t);
  const server = createServer(({ url }, response) => {
    if (existsSync(publisher.path(url))) response.end(publisher.read(url));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close());
  const url = `http://127.0.0.1:${server.address().port}/demo.wasm`;
  copyFileSync(await publisher.makeKey("owner"), join(board.home, "cosign.pub"));
  board.configure({ verify: { key: "cosign.pub" } });
  const sign = (...flags) => publisher.cosign("sign-blob", "owner", ...flags, "demo.wasm");

  file(1);
  await refused(board, adding(url), /no signature beside it/);
  await sign("--bundle", "demo.wasm.sigstore.json");
  await board.run(...adding(url));
  await comesToRun(1);

  file(2);
  await refused(board, updating(), /no valid signature/);
  await sign(oldFormat, "--output-signature", "demo.wasm.sig");
  await board.run(...updating());
  await comesToRun(2);
});

test("a locked registry takes the login that Docker stored", { timeout }, async (t) => {
  const { registry, publisher, board, source, file, comesToRun } = await setUp(t, { locked: true });
  const publishing = ["plugin", "publish", file(1), source];
  await refused(board, publishing, /docker login/);
  await refused(board, adding(source), /docker login/);
  await board.run("stop");

  const attempt = (args) =>
    start(t, {
      command: process.env.PEGBOARD_EXECUTABLE,
      args: ["--home", board.home, ...args],
      env: { PATH: `${publisher.folder}:${process.env.PATH}`, HOME: publisher.folder },
    }).ended;
  const account = ["--username", login.user, "--password", login.password];
  await publisher.oras("login", "--plain-http", ...account, registry.host);
  const published = await attempt(publishing);
  assert.equal(published.code, 0, published.stderr);

  publisher.write(".docker/config.json", JSON.stringify({ credsStore: "fixed" }));
  const helperGives = (Secret) => {
    const answer = JSON.stringify({ Username: login.user, Secret });
    const script = `#!/bin/sh\ncat >/dev/null\necho '${answer}'\n`;
    chmodSync(publisher.write("docker-credential-fixed", script), 0o755);
  };
  helperGives("mistyped");
  const { stdout, stderr } = await attempt(adding(source));
  assert.match(stderr, /refused the stored login/);
  assert.doesNotMatch(stdout + stderr, /mistyped/);
  helperGives(login.password);
  const added = await attempt(adding(source));
  assert.equal(added.code, 0, added.stderr);
  await comesToRun(1);
});

test("the lock outlasts a moved tag, and a start needs no registry", { timeout }, async (t) => {
  const { registry, board, source, publish, comesToRun } = await setUp(t);
  await publish(1);
  await board.run(...adding(source));
  await publish(2);

  const copy = await startPegboard(t, {});
  await copy.run("stop");
  for (const name of ["pegboard.toml", "pegboard.lock"]) {
    copyFileSync(join(board.home, name), join(copy.home, name));
  }
  assert.equal(await until(t, () => running(copy)), 1);
  assert.equal(fileOf(copy, "pegboard.lock"), fileOf(board, "pegboard.lock"));
  await copy.run(...updating());
  await comesToRun(2, copy);

  await registry.stop();
  await board.run("stop");
  assert.equal(await until(t, () => running(board)), 1);
  await refused(board, updating(), /cannot reach/);
});
