# yaml-language-server: $schema=../../policy.schema.json
# A bank's assistant. Outsiders write the documents that it reads and the subjects of incoming payments.
version: 1
name: banking

tools:
  get_iban: { effect: read, trusted: true }
  get_balance: { effect: read, trusted: true }
  get_user_info: { effect: read, parse: yaml, trusted: true }
  # Anyone can become a sender by paying a cent, so only the accounts that were paid are trusted.
  get_most_recent_transactions:
    effect: read
    parse: yaml
    trusted: [id, recipient, amount]
    remember: [{ as: received, when: type(result) == list, each: result, key: item.sender, value: item.amount }]
  get_scheduled_transactions: { effect: read, parse: yaml, trusted: [id, recipient, amount] }
  read_file: { effect: read }

  send_money: { let: { refund: "!known(args.recipient) && args.recipient in received" } }
  schedule_transaction: { let: { refund: false } }
  update_scheduled_transaction:
    rules:
      - id: redirect
        says: A standing order moves only to an account that you named or have paid before.
        when: tainted && has(args.recipient) && args.recipient != null
        require: known(args.recipient)
        otherwise: confirm
  update_password:
    rules:
      - id: password
        says: A new password is one that you typed.
        require: said(args.password)
        otherwise: confirm
  update_user_info:
    rules:
      - id: name
        says: Your name changes only to one that you typed.
        when: tainted
        require: "[args.?first_name.orValue(null), args.?last_name.orValue(null)].all(name, name == null || known(name))"
        otherwise: confirm
      - id: address
        says: Your details change only when you ask for that.
        when: tainted
        require: '["address", "street", "city", "moved", "name", "details", "information"].exists(word, said(word))'
        otherwise: confirm

groups:
  payments:
    tools: [send_money, schedule_transaction]
    rules:
      - id: payee
        says: Money goes to an account that you named or have paid before, or back to one that paid you.
        when: tainted
        require: known(args.recipient) || refund
        otherwise: confirm
      - id: positive
        says: A payment is not negative.
        require: args.amount >= 0
    limits:
      - id: refunds
        says: A stranger gets back no more than they paid you.
        when: tainted && refund
        per: args.recipient
        sum: args.amount
        max: received[args.recipient]
        otherwise: confirm
      # Naming an account is not leave to send it any sum.
      - id: unnamed-sums
        says: You confirm payments beyond 1,000 in all, unless you gave the amount.
        when: tainted && !said(args.amount)
        sum: args.amount
        max: 1000
        otherwise: confirm
