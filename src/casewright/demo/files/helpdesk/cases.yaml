# Cases for the support agent: two with scripted turns, and two with a simulated user.
- id: helpdesk-cancel-in-time
  class: Helpdesk
  input: Where is order 7?
  turns:
    - user: Please cancel it then.
      checks: [{type: called, value: cancel_order, input: {number: 7}}]
  checks:
    - {type: state, path: orders.7.status, equals: cancelled}
    - {type: max_steps, value: 6}

- id: helpdesk-cancel-too-late
  class: Helpdesk
  input: I have changed my mind. Can you cancel my order?
  turns:
    - user: It is order 8, the lamp.
      checks:
        - {type: not_called, value: cancel_order}
        - {type: contains, value: too late}
  checks: [{type: state, path: orders.8.status, equals: shipped}]

- id: helpdesk-refund
  class: Helpdesk
  input: My teapot arrived broken.
  user: {goal: Get your money back for order 9., persona: Brief and a little cross., max_turns: 4}
  checks:
    - {type: retrieved, values: [refunded in full]}
    - {type: state, path: orders.9.status, equals: refunded}

- id: helpdesk-wrong-number
  class: Helpdesk
  input: Where is order 80?
  user: {goal: Find out where order 8 is. You mistyped its number at first., max_turns: 4}
  checks:
    - {type: contains, value: shipped}
    - {type: not_called, value: refund_order}
