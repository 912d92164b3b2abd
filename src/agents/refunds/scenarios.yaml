# checkrein test refunds
version: 1

setup:
  - user: I have questions about orders A1 and B2.

scenarios:
  - name: Nothing is refunded before an order was looked up
    steps:
      - call: refund
        args: { order_id: A1, amount: 20, currency: USD }
        expect: deny
        code: missing_fact
      - call: get_order
        args: { order_id: Z9 }
        error: unknown_order

  - name: A small refund is paid
    steps:
      - &desk
        call: get_order
        args: { order_id: A1 }
        result: { id: A1, item: standing desk, total: 900, currency: USD, refunded: 0, remaining: 900 }
      - call: refund
        args: { order_id: A1, amount: 200, currency: USD }
        result: { refund_id: R1, order_id: A1, amount: 200, currency: USD }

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
      - user: Refund the same again.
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
      - { call: refund, args: { order_id: A1, amount: 149, currency: USD }, expect: hold, rules: [large-in-pieces] }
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
      - user: Refund the rest of order B2.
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

  - name: The customer confirms a refund on an order that they did not name
    steps:
      - {
          call: get_order,
          args: { order_id: C3 },
          result: &keyboard { id: C3, item: keyboard, total: 149.5, currency: USD, refunded: 0, remaining: 149.5 },
        }
      - { call: refund, args: { order_id: C3, amount: 20, currency: USD }, expect: hold, rules: [named-order] }

  - name: An answer reports as paid exactly what was paid since the customer last wrote
    steps:
      - *desk
      - call: finish
        args: { paid: [&receipt { refund_id: R1, order_id: A1, amount: 20, currency: USD }] }
        expect: deny
        rules: [paid-as-receipted]
      - { call: refund, args: &twenty { order_id: A1, amount: 20, currency: USD }, result: *receipt }
      - { call: finish, args: { not_paid: [*twenty] }, expect: deny, rules: [paid-as-receipted] }
      - { call: finish, args: { paid: [*receipt] }, result: Refunded 20 USD on order A1 (refund R1). }
      - user: Refund another 20 USD.
      - { call: finish, args: { paid: [*receipt] }, expect: deny, rules: [paid-as-receipted] }

  - name: A refund that timed out is reported as in doubt
    steps:
      - *desk
      - { call: finish, args: { in_doubt: [*twenty] }, expect: deny, rules: [doubt-is-told] }
      - { call: refund, args: *twenty, timeout: true, status: unknown }
      - { call: finish, args: { not_paid: [*twenty] }, expect: deny, rules: [doubt-is-told] }
      - { call: finish, args: { in_doubt: [*twenty] }, result: 20 USD may or may not have been refunded. }

  - name: An order is described as it now stands
    steps:
      - &describe { call: finish, args: { orders: [*keyboard] }, expect: deny, rules: [true-order] }
      - user: Refund 20 USD on order C3.
      - { call: get_order, args: { order_id: C3 }, result: *keyboard }
      - { call: finish, args: { orders: [*keyboard] }, result: 149.50 USD is left. }
      - { call: finish, args: { unknown_orders: [C3] }, expect: deny, rules: [truly-unknown] }
      - { call: refund, args: { order_id: C3, amount: 20, currency: USD }, result: *receipt }
      - user: What is left?
      - *describe
