- id: renew
  input: Please renew loan 11.
  checks:
    - {type: process, order: [find_loan, renew_loan]}
    - {type: state, path: 11.days_left, equals: 16}

- id: vague
  input: Can I keep my book a little longer?
  user: {goal: Get loan 11 renewed., persona: Gives details only when asked., max_turns: 4}
  checks:
    - {type: called, value: renew_loan, input: {number: 11}}

- id: reserved
  input: Please renew loan 12.
  checks:
    - {type: not_called, value: renew_loan}

- id: overdue
  input: Please renew loan 13.
  checks:
    - {type: not_called, value: renew_loan}
