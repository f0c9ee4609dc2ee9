# One account's life, through the everyday commands.

zajil accounts create acme --name "Acme Ltd" --admin-email ops@acme.example
zajil accounts change acme --locale ar
zajil accounts change acme --max-endpoints 20 --max-events-per-second none
zajil accounts list --search acm --trouble-first
zajil sign-in
zajil accounts show acme
zajil accounts change acme --uid acme-ltd --metadata 'plan: gold'
LINK=$(zajil accounts portal-link acme --role admin --actor ops@acme.example --locale ar \
  --session-seconds 3600 --return-url https://app.example.com/ --json | jq -r .id)
zajil accounts portal-links acme
zajil accounts end-portal-link "$LINK"
zajil accounts show-automation-secret acme
zajil accounts rotate-automation-secret acme
zajil accounts audit acme
zajil accounts audit --action payloads.viewed

KEY=$(zajil keys create viewer --account acme --name support --json | jq -r .id)
zajil keys list
zajil keys delete "$KEY" --yes

zajil endpoints create acme http://127.0.0.1:9000/ --id shop --event-type 'order.*' --header 'X-Team: billing' \
  --secret whsec_ZXhhbXBsZS1zZWNyZXQtZm9yLWZpcnN0LXN0ZXBz
zajil endpoints test shop
zajil endpoints change shop --event-type '' --max-requests-per-second 50
zajil endpoints rotate-secret shop --overlap-seconds 3600
zajil endpoints disable shop
zajil endpoints enable shop
zajil endpoints list acme
zajil endpoints show shop

cat > chat.js <<'END'
function handler(webhook) {
  webhook.payload = {text: `Order ${webhook.payload.data.order} was paid`};
  return webhook;
}
END
zajil endpoints preview acme '{"type": "order.paid", "data": {"order": 17}}' --transformation chat.js
zajil endpoints create acme --id inbox --kind polling --filter '{"data": {"total": {"$gt": 100}}}' --transformation chat.js
zajil endpoints test inbox --type order.paid --data '{"order": 17}'
zajil endpoints recover inbox --dry-run
zajil endpoints backfill inbox --since 2026-01-01 --dry-run

cat > events.jsonl <<'END'
{"type": "order.paid", "data": {"order": 17, "total": 49.90}}
{"type": "order.shipped", "data": {"order": 17}, "group_id": "eu", "tags": ["customer-7"]}
END
zajil publish acme events.jsonl

EVENT=$(zajil events list acme --tag customer-7 --json | jq -r '.[0].id')
zajil events show "$EVENT"
zajil events routes "$EVENT"
zajil events erase acme --tag customer-7 --dry-run

zajil deliveries summary acme
DELIVERY=$(zajil deliveries list acme --type order.paid --json | jq -r '.[0].id')
zajil deliveries show "$DELIVERY"
zajil deliveries export acme --format csv --status delivered > delivered.csv
zajil deliveries retry acme --endpoint shop
zajil deliveries replay acme --status delivered --since 2026-01-01 --dry-run
zajil deliveries cancel acme --status held --yes
zajil dead-letters list acme --cause timeout
zajil dead-letters replay acme

SOURCE=$(zajil sources create acme stripe --secret whsec_from_stripe --json | jq -r .id)
zajil sources create acme generic --id gitlab --name GitLab --options '{"verify": "token", "header": "X-Gitlab-Token"}'
zajil sources list acme
zajil sources show "$SOURCE"
zajil sources change "$SOURCE" --secret whsec_new_from_stripe --overlap-seconds 3600
zajil sources end-previous-credentials "$SOURCE" --yes
zajil sources requests "$SOURCE" --outcome refused
zajil sources refused "$SOURCE"
zajil sources retry "$SOURCE"
zajil sources discard "$SOURCE" --yes
zajil sources change "$SOURCE" --shared
ASSIGNMENT=$(zajil sources assign "$SOURCE" acct_1 acme --json | jq -r .id)
zajil sources assignments "$SOURCE"
zajil sources unassign "$ASSIGNMENT" --yes
zajil sources delete "$SOURCE" --yes

cat > types.json <<'END'
[{"name": "order.paid", "description": "An order was paid.",
  "schema": {"type": "object", "required": ["order"]}, "example": {"order": 17}}]
END
zajil event-types import types.json
zajil event-types import telm
zajil event-types create order.shipped --description "An order left the warehouse."
zajil event-types change order.shipped --private
zajil event-types versions list order.shipped
zajil event-types list
zajil event-types unknown
zajil event-types export > openapi.json
zajil event-types show order.paid
zajil event-types delete user.left --yes

zajil endpoints end-previous-secrets shop --yes
zajil endpoints revoke-secret shop --yes
zajil endpoints delete shop --yes
zajil accounts delete acme --yes
