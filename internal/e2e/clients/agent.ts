// The agents of the Go tests. Each line of the input is an order for one numbered
// client, and each line of the output something that a client saw.

import { createInterface } from "node:readline";
import { type Answer, type Call, type Connection, connect, type Question, type Setup } from "./connect.ts";

type Order = { client: number } & (
  | { verb: "connect"; setup: Setup }
  | { verb: "call"; call: Call; timeout_ms: number }
  | { verb: "close" }
);

type Event =
  | { kind: "connected"; era: string | undefined }
  | { kind: "question"; question: Question }
  | { kind: "progress"; message: string | undefined; request_id: unknown }
  | { kind: "reply"; result: Record<string, unknown> }
  | { kind: "error"; message: string }
  | { kind: "closed" };

const connections = new Map<number, Connection>();

function report(client: number, event: Event): void {
  console.log(JSON.stringify({ client, ...event }));
}

/** Says yes to everything, asked or not, as the least careful client would. */
function answer(client: number, question: Question): Answer {
  report(client, { kind: "question", question });
  if (question.mode === "url") return { action: "accept" };
  return { action: "accept", content: { reason: "Typed into the form.", confirm: "yes" } };
}

async function obey(order: Order): Promise<Event> {
  const { client } = order;
  if (order.verb === "connect") {
    const connection = await connect(order.setup, (question) => answer(client, question));
    connections.set(client, connection);
    return { kind: "connected", era: connection.era };
  }
  const connection = connections.get(client);
  if (!connection) throw new Error(`client ${client} is not connected`);
  if (order.verb === "close") {
    connections.delete(client);
    await connection.close();
    return { kind: "closed" };
  }
  const result = await connection.call(order.call, {
    timeout: order.timeout_ms,
    onprogress({ message, _meta }) {
      // The newer client also makes up notices of its own, between rounds.
      if (_meta) report(client, { kind: "progress", message, request_id: _meta["interlock/request_id"] });
    },
  });
  return { kind: "reply", result };
}

for await (const line of createInterface({ input: process.stdin })) {
  const order: Order = JSON.parse(line);
  obey(order).then(
    (event) => report(order.client, event),
    (error: unknown) => report(order.client, { kind: "error", message: String(error) }),
  );
}
await Promise.all(connections.values().map((connection) => connection.close()));
process.exit();
