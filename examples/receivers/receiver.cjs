// A webhook receiver in Node.js 20 or later, with no packages.
//
//   WEBHOOK_PROFILE=rolchat WEBHOOK_SECRET=... PORT=8000 node receiver.cjs
//
// During a rotation, also set WEBHOOK_OLD_SECRET.
"use strict";

const { createHmac, randomUUID, timingSafeEqual } = require("node:crypto");
const { createServer } = require("node:http");

const TOLERANCE_SECONDS = 300;
const NONCE_SECONDS = 600;
const CLAIM_SECONDS = 60; // Must outlast your handler.
const HANDLED_SECONDS = 7 * 24 * 3600;
const MAX_BODY_BYTES = 8 * 1024 * 1024;

const PROFILES = {
  standard: { timestamp: "webhook-timestamp", signature: "webhook-signature", prefix: "v1,", id: "webhook-id", standard: true },
  rolchat: { timestamp: "x-rolchat-timestamp", signature: "x-rolchat-signature", prefix: "sha256=", id: "x-rolchat-event-id", nonce: "x-rolchat-nonce" },
  "rolchat-automation": { timestamp: "x-rolchat-timestamp", signature: "x-rolchat-signature-v2", prefix: "sha256=", id: "x-rolchat-delivery-id", bare: true },
  telm: { timestamp: "x-telm-timestamp", signature: "x-telm-signature", prefix: "v1=", id: "x-telm-delivery" },
};

// Remembers nonces and ids in this process. For several processes, give the same four methods to Redis
// (add is SET NX EX, put is SET EX, remove is a compare-and-DEL script). They may be async.
class MemoryStore {
  #entries = new Map();
  #sweptAt = 0;

  get(key, now) {
    const entry = this.#entries.get(key);
    return entry && now < entry.expiresAt ? entry.value : undefined;
  }

  add(key, value, seconds, now) {
    if (this.get(key, now) !== undefined) return false;
    this.put(key, value, seconds, now);
    return true;
  }

  put(key, value, seconds, now) {
    if (now - this.#sweptAt > NONCE_SECONDS) {
      for (const [old, { expiresAt }] of this.#entries) if (expiresAt <= now) this.#entries.delete(old);
      this.#sweptAt = now;
    }
    this.#entries.set(key, { value, expiresAt: now + seconds });
  }

  remove(key, value) {
    if (this.#entries.get(key)?.value === value) this.#entries.delete(key);
  }
}

class Receiver {
  constructor(profile, secrets, store) {
    if (!Object.hasOwn(PROFILES, profile)) throw new Error(`the profile must be one of ${Object.keys(PROFILES)}`);
    this.profile = PROFILES[profile];
    this.store = store;
    this.keys = secrets.map((secret) =>
      this.profile.standard ? Buffer.from(secret.replace(/^whsec_/, ""), "base64") : Buffer.from(secret),
    );
    if (!this.keys.length || this.keys.some((key) => !key.length)) throw new Error("a secret is empty");
  }

  // Takes the raw body as a Buffer and headers by lower-case name. Returns [status, reason].
  async handle(body, headers, handler, now = Math.floor(Date.now() / 1000)) {
    // 1. Freshness.
    const timestamp = headers[this.profile.timestamp] ?? "";
    if (!/^[0-9]{1,12}$/.test(timestamp) || Math.abs(now - Number(timestamp)) > TOLERANCE_SECONDS) {
      return [400, "the timestamp is missing or not fresh"];
    }
    // 2. The signature, over the raw bytes.
    if (!this.#signed(body, headers, timestamp)) return [401, "the signature does not match"];
    try {
      // 3. The nonce.
      if (this.profile.nonce) {
        const nonce = headers[this.profile.nonce];
        if (!nonce) return [400, "the nonce is missing"];
        if (!(await this.store.add(`nonce:${nonce}`, "seen", NONCE_SECONDS, now))) return [409, "this is a replay"];
      }
      // 4. Only now, the JSON.
      const webhooks = this.#parse(body, headers[this.profile.id]);
      if (!webhooks?.length) return [400, "the body or its id is malformed"];
      const challenge = challengeIn(webhooks[0]);
      if (challenge) return [200, challenge];
      // 5. Once for each id. After a failure the rest of a batch wait for the retry, which keeps their order.
      let reply;
      for (const webhook of webhooks) {
        reply = await this.#handleOnce(webhook, handler, now);
        if (reply[0] !== 200) break;
      }
      return reply;
    } catch (error) {
      console.error(error);
      return [503, "the store failed"];
    }
  }

  #signed(body, headers, timestamp) {
    const { standard, prefix, id, signature } = this.profile;
    const given = headers[signature] ?? "";
    const candidates = (standard ? given.split(" ") : [given]).map((text) => Buffer.from(text));
    return this.keys.some((key) => {
      const mac = createHmac("sha256", key).update(standard ? `${headers[id] ?? ""}.${timestamp}.` : `${timestamp}.`);
      const expected = Buffer.from(prefix + mac.update(body).digest(standard ? "base64" : "hex"));
      return candidates.some((one) => one.length === expected.length && timingSafeEqual(one, expected));
    });
  }

  // Returns the request's one webhook in a list, or those of its batch.
  // JSON.parse rounds integers above 2^53: read those from webhook.body, which is the whole request's.
  #parse(body, headerId) {
    let json;
    try {
      json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
    } catch {
      return null;
    }
    if (this.profile.bare) return headerId ? [{ id: headerId, type: null, data: json, body }] : null;
    if (this.profile.standard && Array.isArray(json)) {
      // An event can come again in another batch, so the id in its envelope is the one that counts.
      if (!json.every((event) => typeof event?.id === "string" && event.id)) return null;
      return json.map(({ id, type, data }) => ({ id, type, data, body }));
    }
    if (typeof json !== "object" || json === null || Array.isArray(json)) return null;
    // Only the standard profile signs its id header. Elsewhere the body's id is the one that counts.
    const id = this.profile.standard ? headerId : json.id;
    if (typeof id !== "string" || !id || (headerId && headerId !== id)) return null;
    return [{ id, type: json.type, data: json.data, body }];
  }

  async #handleOnce(webhook, handler, now) {
    const key = `id:${webhook.id}`;
    const claim = randomUUID();
    if (!(await this.store.add(key, claim, CLAIM_SECONDS, now))) {
      const handled = (await this.store.get(key, now)) === "handled";
      return handled ? [200, "already handled"] : [503, "another copy is being handled"];
    }
    try {
      await handler(webhook);
    } catch (error) {
      console.error(error);
      await this.store.remove(key, claim);
      return [500, "the handler failed"];
    }
    await this.store.put(key, "handled", HANDLED_SECONDS, now);
    return [200, "handled"];
  }
}

// Returns what to echo, if the sender is verifying this URL. Where there is no envelope, the data names the type.
function challengeIn({ type, data }) {
  const isAsked = (type ?? data?.type) === "zajil.endpoint.verification";
  return isAsked && typeof data?.challenge === "string" ? data.challenge : null;
}

// Your work goes here. Keep it short, such as queueing a job, and throw to be sent it again.
async function handle(webhook) {
  console.log(`handled ${webhook.id}`);
}

function main() {
  const { WEBHOOK_PROFILE = "standard", WEBHOOK_SECRET = "", WEBHOOK_OLD_SECRET, PORT = 8000 } = process.env;
  const secrets = WEBHOOK_OLD_SECRET ? [WEBHOOK_SECRET, WEBHOOK_OLD_SECRET] : [WEBHOOK_SECRET];
  const receiver = new Receiver(WEBHOOK_PROFILE, secrets, new MemoryStore());

  createServer((request, response) => {
    const chunks = [];
    let size = 0;
    request.on("data", (chunk) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
    });
    request.on("end", async () => {
      const [status, reason] =
        size > MAX_BODY_BYTES
          ? [413, "the body is too large"]
          : await receiver.handle(Buffer.concat(chunks), request.headers, handle);
      response.writeHead(status, { "Content-Type": "text/plain" }).end(reason);
    });
  }).listen(PORT, "127.0.0.1");
}

module.exports = { MemoryStore, Receiver };
if (require.main === module) main();
