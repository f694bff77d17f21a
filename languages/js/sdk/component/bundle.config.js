/** @file Tells jco's bundler where the plugin is, and records where each bundled line came from. */

import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PROJECT_MODULE = "pegboard:project";
const project = process.cwd();
const here = dirname(fileURLToPath(import.meta.url));
const sdk = relative(project, dirname(here));

export default {
  external: [/^pegboard:plugin\//],
  // These pick the builds of libraries that use the web's APIs, which the engine has.
  resolve: {
    conditionNames: ["worker", "browser", "default"],
    mainFields: ["browser", "module", "main"],
    aliasFields: [["browser"]],
  },
  onLog,
  // jco's default rewrites async functions, which hides their names from backtraces.
  transform: { target: "es2024" },
  output: { sourcemap: "hidden", dir: project },
  plugins: [
    {
      name: "pegboard",
      /** @param {string} id */
      resolveId: (id) => (id === PROJECT_MODULE ? `\0${id}` : null),
      /** @param {string} id */
      load: (id) => (id === `\0${PROJECT_MODULE}` ? projectModule() : null),
      generateBundle: embedOrigins,
    },
  ],
};

/**
 * @param {string} level
 * @param {{ code?: string }} log
 * @param {(level: string, log: object) => void} report
 */
function onLog(level, log, report) {
  // jco's own rewrites cause this, and an author can do nothing about it.
  if (log.code === "SOURCEMAP_BROKEN") return;
  // Otherwise a missing library is a warning now, and an obscure error later.
  report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log);
}

function projectModule() {
  const manifest = JSON.parse(readFileSync(resolve(project, "package.json"), "utf8"));
  for (const field of ["name", "version", "main"]) {
    if (typeof manifest[field] !== "string") {
      throw new Error(`package.json has no \`${field}\`; add it`);
    }
  }
  return `
    export { default as exported } from ${JSON.stringify(resolve(project, manifest.main))};
    export const name = ${JSON.stringify(manifest.name)};
    export const version = ${JSON.stringify(manifest.version)};`;
}

/**
 * jco takes one file and no source map, so a table of lines goes into the code.
 * @param {unknown} _options
 * @param {Record<string, { code: string, source: string }>} bundle
 */
function embedOrigins(_options, bundle) {
  const chunk = bundle["main.js"];
  const map = new SourceMap(JSON.parse(bundle["main.js.map"].source));
  delete bundle["main.js.map"];
  /** @type {string[]} */
  const files = [];
  const lines = chunk.code.split("\n").map((text, index) => {
    const entry = map.findEntry(index, text.length);
    if (!("originalSource" in entry && entry.originalSource)) return 0;
    if (entry.generatedLine !== index) return 0;
    // A library may lie outside the project, and the builder's paths stay out of the component.
    const file = entry.originalSource.replace(/^.*\/(?=node_modules\/)/, "");
    if (file.startsWith(`${sdk}/`) || file.startsWith("node_modules/@bytecodealliance/")) return 0;
    if (!files.includes(file)) files.push(file);
    return [files.indexOf(file), entry.originalLine + 1];
  });
  const table = JSON.stringify(JSON.stringify({ files, lines }));
  chunk.code = chunk.code.replace('"PEGBOARD_ORIGINS"', () => table);
}
