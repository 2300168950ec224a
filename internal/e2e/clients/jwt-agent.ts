// An official client that has no token. It learns from Interlock where to get one, and prints the reply to one call.

import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, expectedIssuer, clientId, clientSecret] = process.argv.slice(2);
const authProvider = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer });
const client = new Client({ name: "jwt-agent", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));
const { structuredContent } = await client.callTool({ name: "get_guest", arguments: { vmid: 100 } });
console.log(JSON.stringify(structuredContent));
await client.close();
