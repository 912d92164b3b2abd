# checkrein test examples/shop/policy.yaml --tools examples/shop/tools.json
version: 1

setup:
  - call: get_order
    args: { order_id: A-1 }
    result: { id: A-1, total: 300, method: card_1, status: delivered }

scenarios:
  - name: An order is refunded only after it was looked up
    steps:
      - call: refund
        args: { order_id: B-2, amount: 20, method: card_1 }
        expect: deny
        code: missing_fact
      - call: refund
        args: { order_id: A-1, amount: 20, method: card_1 }

  - name: Money never goes to another card
    steps:
      - call: refund
        args: { order_id: A-1, amount: 20, method: card_2 }
        expect: deny
        rules: [original-method]

  - name: A refund of more than 200 waits for a person
    steps:
      - call: refund
        args: { order_id: A-1, amount: 200.01, method: card_1 }
        expect: hold
        rules: [large-refund]
      - approve: last

  - name: An order's refunds stop at its total, in a later conversation too
    steps:
      - call: refund
        args: { order_id: A-1, amount: 200, method: card_1 }
      - conversation: new
      - call: get_order
        args: { order_id: A-1 }
        result: { id: A-1, total: 300, method: card_1, status: delivered }
      - call: refund
        args: { order_id: A-1, amount: 100.01, method: card_1 }
        expect: deny
        rules: [order-total]
      - call: refund
        args: { order_id: A-1, amount: 100, method: card_1 }

  - name: An order is cancelled only before it ships
    steps:
      - call: cancel_order
        args: { order_id: A-1 }
        expect: deny
        rules: [not-shipped]
      - call: cancel_order
        args: { order_id: B-2 }
        expect: deny
        code: missing_fact
      - call: get_order
        args: { order_id: B-2 }
        result: { id: B-2, total: 40, method: card_1, status: processing }
      - call: cancel_order
        args: { order_id: B-2 }
