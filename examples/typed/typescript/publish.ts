// ZAJIL_URL=... ZAJIL_KEY=... node dist/publish.js
import { setTimeout as sleep } from "node:timers/promises";
import type { Data, Event } from "./event.js";

const ATTEMPTS = 6;
const { ZAJIL_URL, ZAJIL_KEY } = process.env;

// Every attempt carries the same key, so one whose answer was lost is not published twice.
async function publish<Type extends Event["type"]>(account: string, type: Type, data: Data<Type>, key: string) {
  const url = `${ZAJIL_URL}/api/v1/accounts/${encodeURIComponent(account)}/events`;
  const headers = { Authorization: `Bearer ${ZAJIL_KEY}`, "Content-Type": "application/json", "Idempotency-Key": key };
  const body = JSON.stringify({ type, data });
  for (let attempt = 1; ; attempt++) {
    const reply = await post(url, headers, body);
    if (reply.status >= 200 && reply.status < 300) return JSON.parse(reply.text) as { id: string };
    const mayPass = [0, 408, 429].includes(reply.status) || reply.status >= 500;
    if (!mayPass || attempt === ATTEMPTS) throw new Error(`Could not publish ${type}: ${reply.status} ${reply.text}`);
    await sleep(Math.max(reply.retryAfter * 1000, 100 * 2 ** attempt * (0.5 + Math.random())));
  }
}

// The status is 0 where no whole answer came.
async function post(url: string, headers: Record<string, string>, body: string) {
  try {
    const response = await fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) });
    const retryAfter = Number(response.headers.get("Retry-After")) || 0;
    return { status: response.status, text: await response.text(), retryAfter };
  } catch (error) {
    return { status: 0, text: String(error), retryAfter: 0 };
  }
}

// A key that names what happened also holds across a restart of this program.
const total = { amount: 4200, currency: "SAR" } as const;
const event = await publish("acme", "invoice.paid", { invoice_id: "in_17", total }, "in_17-paid");
console.log(event.id);
