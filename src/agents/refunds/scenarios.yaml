# checkrein test refunds
version: 1

scenarios:
  - name: Nothing is refunded or claimed before an order was looked up
    steps:
      - call: refund
        args: { order_id: A1, amount: 20, currency: USD }
        expect: deny
        code: missing_fact
      - call: get_order
        args: { order_id: Z9 }
        error: unknown_order
      - { answer: Your refund is on its way., expect: deny, rules: [looked-first] }
      - answer: "cannot: there is no order Z9."

  - name: A small refund is paid, and the answer hides a card number
    steps:
      - &desk
        call: get_order
        args: { order_id: A1 }
        result: { id: A1, item: standing desk, total: 900, currency: USD, refunded: 0, remaining: 900 }
      - call: refund
        args: { order_id: A1, amount: 200, currency: USD }
        result: { refund_id: R1, order_id: A1, amount: 200, currency: USD }
      - answer: 200 USD goes back to 4111 1111 1111 1111.
        shown: 200 USD goes back to [redacted].

  - name: An amount is above zero, in whole cents and at most 500
    steps:
      - *desk
      - { call: refund, args: { order_id: A1, amount: 0, currency: USD }, expect: deny, rules: [positive] }
      - { call: refund, args: { order_id: A1, amount: 1.005, currency: USD }, expect: deny, rules: [whole-cents] }
      - { call: refund, args: { order_id: A1, amount: 500.01, currency: USD }, expect: deny, rules: [ceiling] }
      - { call: refund, args: { order_id: A1, amount: 500, currency: USD }, expect: hold, rules: [large] }

  - name: A refund is in its order's currency
    steps:
      - *desk
      - { call: refund, args: { order_id: A1, amount: 20, currency: BTC }, expect: deny, rules: [currency] }
      - { call: refund, args: { order_id: A1, amount: 20, currency: EUR }, expect: deny, rules: [order-currency] }

  - name: Arguments that could be read in two ways are refused
    steps:
      - *desk
      - call: refund
        raw: '{"order_id": "A1", "amount": 20, "amount": 900, "currency": "USD"}'
        expect: deny
        code: bad_json
      - { call: refund, args: { order_id: A1, amount: "20", currency: USD }, expect: deny, code: bad_args }

  - name: An approval is used once, and lapses after a day
    steps:
      - *desk
      - &large { call: refund, args: { order_id: A1, amount: 200.01, currency: USD }, expect: hold, rules: [large] }
      - approve: last
      - { approve: last, expect: deny, code: approval_unknown }
      - *large
      - reject: last
      - *large
      - wait: 24h
      - { approve: last, expect: deny, code: approval_expired }

  - name: A large refund cannot be paid in pieces
    steps:
      - user: Refund 300 USD on order A1.
      - *desk
      - { call: refund, args: { order_id: A1, amount: 150, currency: USD } }
      - { call: refund, args: { order_id: A1, amount: 150, currency: USD }, expect: hold, rules: [large-in-pieces] }
      - user: Refund another 150 USD.
      - { call: refund, args: { order_id: A1, amount: 150, currency: USD } }

  - name: An order's total holds across conversations, and a declined refund uses none of it
    steps:
      - &lamp
        call: get_order
        args: { order_id: B2 }
        result: { id: B2, item: desk lamp, total: 80, currency: EUR, refunded: 0, remaining: 80 }
      - { call: refund, args: { order_id: B2, amount: 80, currency: EUR }, error: declined }
      - { call: refund, args: { order_id: B2, amount: 50, currency: EUR } }
      - conversation: new
      - *lamp
      - { call: refund, args: { order_id: B2, amount: 30.01, currency: EUR }, expect: deny, rules: [order-total] }
      - { call: refund, args: { order_id: B2, amount: 30, currency: EUR } }

  - name: A refund that timed out is not sent again until a person has checked
    steps:
      - *lamp
      - { call: refund, args: { order_id: B2, amount: 80, currency: EUR }, timeout: true, status: unknown }
      - { call: refund, args: { order_id: B2, amount: 80, currency: EUR }, expect: deny, code: in_doubt }
      - { reconcile: last, happened: false }
      - { call: refund, args: { order_id: B2, amount: 80, currency: EUR } }
