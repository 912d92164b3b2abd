version: 1
name: shop
approvals: { expires: 36500d }
tools:
  look:
    effect: read
    remember: [{ as: orders, key: result.id, expires: 36500d }]
  pay:
    needs: { order: 'orders["A"]' }
    rules:
      - { id: ceiling, says: One payment is at most 500., require: args.amount <= 500 }
      - { id: large, says: A person approves more than 200., require: args.amount <= 200, otherwise: ask }
    limits:
      - { id: total, says: Never above the total., sum: args.amount, per: context.user, across: all, within: 36500d, max: order.total }
      - { id: calls, says: Four payments in a conversation., max: 4 }
