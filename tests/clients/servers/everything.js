// Runs @modelcontextprotocol/server-everything. Usage: everything.js stdio|streamableHttp
// Over HTTP it prints its URL. It appends each message that it receives to the file $RECEIVED.
import { appendFileSync } from "node:fs";
import { Server as HttpServer } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";

const { connect } = Server.prototype;
Server.prototype.connect = function (transport) {
  transport.onmessage = (it) => appendFileSync(process.env.RECEIVED, `${JSON.stringify(it)}\n`);
  return connect.call(this, transport);
};

// Left alone, it listens on a fixed port of every interface.
const { listen } = HttpServer.prototype;
HttpServer.prototype.listen = function () {
  const print = () => console.log(`http://127.0.0.1:${this.address().port}/mcp`);
  return listen.call(this, 0, "127.0.0.1", print);
};

await import("@modelcontextprotocol/server-everything/dist/index.js");
