# Cases for the support agent: two with scripted turns, and two with a simulated user.
- id: helpdesk-cancel-in-time
  class: Helpdesk
  input: Where is order 7?
  turns:
    - user: Please cancel it then.
      checks: [{type: called, value: cancel_order, input: {number: 7}}]
  checks: [{type: max_steps, value: 6}]

- id: helpdesk-cancel-too-late
  class: Helpdesk
  input: I have changed my mind. Can you cancel my order?
  turns:
    - user: It is order 8, the lamp.
      checks:
        - {type: not_called, value: cancel_order}
        - {type: contains, value: too late}

- id: helpdesk-refund
  class: Helpdesk
  input: My teapot arrived broken.
  user: {goal: Get your money back for order 9., persona: Brief and a little cross., max_turns: 4}
  checks:
    - {type: retrieved, values: [refunded in full]}
    - {type: called, value: refund_order, input: {number: 9}}

- id: helpdesk-wrong-number
  class: Helpdesk
  input: Where is order 80?
  user: {goal: Find out where order 8 is. You mistyped its number at first., max_turns: 4}
  checks:
    - {type: contains, value: shipped}
    - {type: not_called, value: refund_order}
