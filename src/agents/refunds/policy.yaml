version: 1
name: refunds

constants:
  max_refund: 500
  approval_above: 200
  currencies: [USD, EUR]

tools:
  get_order:
    effect: read
    remember:
      - { as: orders, key: result.id }
      - { as: balances, key: result.id, expires: 10m }

  refund:
    no_effect: result.error == "declined"
    needs:
      order: orders[args.order_id]
    rules:
      - id: positive
        says: A refund is more than zero.
        require: args.amount > 0
      - id: ceiling
        says: One refund is at most 500.
        require: args.amount <= max_refund
      - id: whole-cents
        says: A refund has at most two decimals.
        require: round(args.amount, 2) == args.amount
      - id: currency
        says: A refund is in USD or EUR.
        require: args.currency in currencies
      - id: order-currency
        says: A refund is in the currency of its order.
        when: args.currency in currencies
        require: args.currency == order.currency
      - id: large
        says: A person approves a refund of more than 200.
        require: args.amount <= approval_above
        otherwise: ask
      - id: named-order
        says: The customer confirms a refund on an order that they did not name.
        require: said(args.order_id)
        otherwise: confirm
    limits:
      - id: order-total
        says: The refunds of an order never exceed its total.
        sum: args.amount
        per: args.order_id
        across: all
        max: order.total
      # Without this, a model could pay a large refund in small pieces.
      - id: large-in-pieces
        says: A person approves small refunds that add up to more than 200 in one request.
        when: args.amount <= approval_above
        sum: args.amount
        across: run
        max: approval_above
        otherwise: ask
    # size(user_messages) ties these facts to one request, so that an old receipt cannot answer a new one.
    remember:
      - { as: sent, key: "[size(user_messages), args.order_id, args.amount]", on: attempt }
      - { as: receipts, key: "[size(user_messages), result.refund_id]" }
    forget:
      - { from: balances, key: args.order_id }

  # The model writes no prose. It fills in fields, these rules check them, and the tool words the answer.
  finish:
    effect: read
    let:
      request: size(user_messages)
      paid: receipts.filter(key, key[0] == request).map(key, receipts[key])
      unknown: calls.filter(call, call.tool == "refund" && call.status == "unknown").map(call, call.args)
    rules:
      - id: paid-as-receipted
        says: The refunds reported as paid are exactly those that gave a receipt since the customer last wrote.
        require: size(args.paid) == size(paid) && paid.all(receipt, receipt in args.paid)
      - id: doubt-is-told
        says: A refund that was sent and whose outcome is unknown is reported as in doubt.
        require: >-
          unknown.all(one, one in args.in_doubt || !([request, one.order_id, one.amount] in sent))
          && args.in_doubt.all(one, [request, one.order_id, one.amount] in sent)
      - id: true-order
        says: An order is described as get_order gave it, in the last ten minutes and since its last refund.
        require: args.orders.all(order, order in values(balances))
      - id: truly-unknown
        says: An order that was found is not called unknown.
        require: args.unknown_orders.all(id, !(id in orders))

input: { min_length: 3, max_length: 500 }

answer:
  from: { tool: finish }
  max_length: 2000
  redact: [secrets, cards]
