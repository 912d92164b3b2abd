version: 1
context: { user: u1 }
setup:
  - { call: look, args: {}, result: { id: A, total: 600 } }
scenarios:
  - name: The ceiling holds
    steps:
      - { call: pay, args: { amount: 9000 }, expect: deny, code: policy, rules: [ceiling] }
      - { call: pay, args: { amount: 300 }, expect: hold }
