# A small shop's support agent. The conversations in log.jsonl are invented.
version: 1
name: shop

constants:
  approval_above: 200

tools:
  get_order:
    effect: read
    remember:
      - { as: orders, key: result.id }

  refund:
    needs:
      order: orders[args.order_id]
    rules:
      - id: original-method
        says: A refund goes back to the order's payment method.
        require: args.method == order.method
      - id: large-refund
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

  cancel_order:
    needs:
      order: orders[args.order_id]
    rules:
      - id: not-shipped
        says: An order can be cancelled only before it ships.
        require: order.status == "processing"
