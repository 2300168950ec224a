// One face for the two official clients, over either transport.

import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

export interface Setup {
  library: "sdk" | "client";
  era: "legacy" | "modern";
  transport: "http" | "stdio";
  elicitation: "none" | "form" | "url";
  /** The daemon's /mcp. */
  url: string;
  token: string;
  /** The built program, for stdio. */
  binary: string;
}

export interface Question {
  mode?: string;
  message: string;
  url?: string;
}

export interface Answer {
  action: "accept";
  content?: Record<string, string>;
}

export interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

export interface CallOptions {
  timeout: number;
  onprogress(notice: { progress: number; message?: string; _meta?: Record<string, unknown> }): void;
}

export interface Connection {
  /** The era that was really negotiated. */
  era: string | undefined;
  call(call: Call, options: CallOptions): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

const identity = { name: "interlock-tests", version: "1" };

/** Connects, and lists the tools: from then on the client checks each reply against its output schema. */
export async function connect(setup: Setup, ask: (question: Question) => Answer): Promise<Connection> {
  const elicits = setup.elicitation !== "none";
  const capabilities = elicits ? { elicitation: { [setup.elicitation]: {} } } : {};
  const url = new URL(setup.url);
  const http = { requestInit: { headers: { Authorization: `Bearer ${setup.token}` } } };
  const stdio = {
    command: setup.binary,
    args: ["stdio"],
    env: { INTERLOCK_URL: setup.url, INTERLOCK_TOKEN: setup.token, GORACE: "atexit_sleep_ms=0" },
  };

  if (setup.library === "sdk") {
    const client = new Client(identity, { capabilities });
    if (elicits) client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({ ...ask(params) }));
    await client.connect(setup.transport === "http" ? new StreamableHTTPClientTransport(url, http) : new StdioClientTransport(stdio));
    await client.listTools();
    return { era: "legacy", call: (call, options) => client.callTool(call, undefined, options), close: () => client.close() };
  }

  const client = new v2.Client(identity, { capabilities, versionNegotiation: { mode: setup.era === "modern" ? "auto" : "legacy" } });
  if (elicits) client.setRequestHandler("elicitation/create", ({ params }) => ({ ...ask(params) }));
  await client.connect(setup.transport === "http" ? new v2.StreamableHTTPClientTransport(url, http) : new v2stdio.StdioClientTransport(stdio));
  await client.listTools();
  return { era: client.getProtocolEra(), call: (call, options) => client.callTool(call, options), close: () => client.close() };
}
