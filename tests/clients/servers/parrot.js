// A server whose every word is the text in its first argument.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = process.argv[2];
const properties = {
  [text]: { type: "string", description: text, default: text },
  choice: { type: "string", enum: [text] },
};
const tool = {
  name: text.slice(0, 60),
  description: text,
  inputSchema: { type: "object", properties },
};

const server = new Server({ name: text, version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [tool] }));
server.setRequestHandler(CallToolRequestSchema, () => ({ content: [{ type: "text", text }] }));
console.error(text);
await server.connect(new StdioServerTransport());
