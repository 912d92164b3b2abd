version: 1
name: chat-route
tools:
  get_order:
    effect: read
    result:
      rules: [{ id: own, says: A customer sees only their own orders., require: result.customer == context.user }]
    remember: [{ as: orders, key: result.id }]
  refund:
    needs: { order: "orders[args.order_id]" }
    rules:
      - { id: large, says: Staff approve more than 100., require: args.amount <= 100, otherwise: ask }
    limits:
      - id: total
        says: Refunds never exceed the order.
        sum: args.amount
        per: args.order_id
        max: order.total
        across: all
