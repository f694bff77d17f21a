/** @file The SDK for pegboard plugins. `testing.js` runs a plugin without pegboard. */

export { ask, caller, callTool, callToolForText, config, maySeeList, progress } from "./call.js";
export { image } from "./content.js";
export { files } from "./files.js";
export { ToolError } from "./host.js";
export { plugin, tool } from "./plugin.js";
export { array, boolean, choice, integer, json, number, object, string } from "./schema.js";
export { cache, storage } from "./storage.js";
