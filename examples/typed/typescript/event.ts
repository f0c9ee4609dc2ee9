import type { webhooks } from "./events.js";

// Every event of the catalogue. For a type with several versions, leave out all but yours:
// Exclude<keyof webhooks, "invoice.paid@2">.
export type Event = webhooks[keyof webhooks]["post"]["requestBody"]["content"]["application/json"];

export type Data<Type extends Event["type"]> = Extract<Event, { type: Type }>["data"];
