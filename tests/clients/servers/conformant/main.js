// The server that the conformance suite expects. Usage: main.js stdio|http old|new|both
// Over HTTP it prints its URL.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { conformantServer } from "./server.js";

const [transport, eras] = process.argv.slice(2);

if (transport === "http") serveHttp();
else if (eras === "old") await conformantServer().connect(new StdioServerTransport());
else serveStdio(() => conformantServer(), { legacy: eras === "new" ? "reject" : "serve" });

function serveHttp() {
  // A server of the new era lasts for one request, so the handler tells the listeners.
  const modern = createMcpHandler(() => conformantServer(modern.notify), { legacy: "reject" });
  const sessions = new Map();

  async function fetch(request) {
    const isOld = eras === "old" || (eras === "both" && (await isLegacyRequest(request)));
    if (!isOld) return modern.fetch(request);
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const session = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, session),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await conformantServer().connect(session);
    return session.handleRequest(request);
  }

  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const handle = toNodeHandler({ fetch });
  const http = createServer((request, response) => {
    if (guards.every((admits) => admits(request, response))) handle(request, response);
  });
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}
