// WEBHOOK_SECRET=whsec_... PORT=8000 node dist/receive.js
import { createServer, type IncomingMessage } from "node:http";
import { Webhook } from "standardwebhooks";
import type { Event } from "./event.js";

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const webhook = new Webhook(process.env.WEBHOOK_SECRET ?? "");
// An event may arrive twice. In production, keep its id in the transaction that does its work.
const handled = new Set<string>();

// Any other type, such as a test's or one that is newer than this code, is accepted and ignored.
function handle(event: Event) {
  switch (event.type) {
    case "invoice.paid":
      console.log(`${event.data.invoice_id} paid ${event.data.total.amount} ${event.data.total.currency}`);
      break;
    case "invoice.voided":
      console.log(`${event.data.invoice_id} voided: ${event.data.reason ?? "no reason"}`);
      break;
  }
}

async function answer(request: IncomingMessage): Promise<number> {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) return 413;
  const body = Buffer.concat(await request.toArray());
  let event: Event;
  try {
    event = webhook.verify(body, request.headers as Record<string, string>) as Event;
  } catch {
    return 401;
  }
  if (!handled.has(event.id)) handle(event);
  handled.add(event.id);
  return 204;
}

createServer(async (request, response) => {
  const status = await answer(request).catch((error) => (console.error(error), 500));
  response.writeHead(status).end();
}).listen(Number(process.env.PORT ?? 8000), "127.0.0.1");
