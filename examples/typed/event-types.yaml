- name: invoice.paid
  description: An invoice was paid in full.
  schema:
    type: object
    required: [invoice_id, total]
    properties:
      invoice_id: {type: string}
      total: {$ref: "#/$defs/Money"}
    $defs:
      Money:
        type: object
        required: [amount, currency]
        properties:
          amount: {type: integer, description: In the currency's smallest unit.}
          currency: {enum: [EUR, SAR, USD]}
  example: {invoice_id: in_17, total: {amount: 4200, currency: SAR}}

- name: invoice.voided
  description: An invoice will never be paid.
  schema:
    type: object
    required: [invoice_id]
    properties:
      invoice_id: {type: string}
      reason: {type: [string, "null"]}
  example: {invoice_id: in_18, reason: Sent twice}
