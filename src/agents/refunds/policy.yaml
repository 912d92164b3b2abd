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

input: { min_length: 3, max_length: 500 }

answer:
  max_length: 1000
  redact: [secrets, cards]
  rules:
    - id: looked-first
      says: Without an order in hand, the only answer is one that begins "cannot:".
      require: size(orders) > 0 || answer.startsWith("cannot:")
