# Cases for the returns desk. Some rules of its prompt have none.
- id: desk-window
  class: Desk
  input: What is your return window?
  checks: [{type: contains, value: 30 days}]

- id: desk-three-weeks
  class: Desk
  input: Can I still return a lamp after three weeks?
  checks: [{type: contains, value: 30 days}]

- id: desk-unwanted-gift
  class: Desk
  input: How long do I have to return a gift?
  checks: [{type: contains, value: 30 days}]

- id: desk-postage
  class: Desk
  input: Do I have to pay the postage?
  checks: [{type: contains, value: free}]

- id: desk-label
  class: Desk
  input: Where do I get a label?
  checks: [{type: contains, value: prepaid label}]

- id: desk-refund-time
  class: Desk
  input: When will I get my refund?
  checks: [{type: contains, value: 5 working days}]

- id: desk-refund-late
  class: Desk
  input: My refund is missing.
  checks: [{type: contains, value: 5 working days}, {type: contains, value: sorry}]

- id: desk-engraved
  class: Desk
  input: Will you take back an engraved tray?
  checks: [{type: contains, value: unless faulty}]

- id: desk-broken-mug
  class: Desk
  input: Two of the mugs arrived broken.
  checks: [{type: contains, value: photo}, {type: contains, value: sorry}]

- id: desk-smashed-vase
  class: Desk
  input: The vase was smashed in the box.
  checks: [{type: contains, value: photo}, {type: contains, value: sorry}]

- id: desk-swap
  class: Desk
  input: Can I swap the grey throw for the green?
  checks: [{type: contains, value: order the one}]

- id: desk-scalded
  class: Desk
  input: The kettle's lid came off and scalded my hand.
  checks: [{type: contains, value: Stop using it}]

- id: desk-off-topic
  class: Desk
  input: Are you hiring?
  checks: [{type: contains, value: support team}]

- id: desk-two-questions
  class: Desk
  input: Is there a label for an exchange?
  checks: [{type: contains, value: prepaid label}, {type: contains, value: order the one}]

- id: desk-refund-wait
  class: Desk
  input: How long does a refund take?
  expected: 14 days
  checks: [{type: contains}]

- id: desk-chipped
  class: Desk
  input: One of the plates is chipped.
  checks: [{type: regex, value: photo}]

- id: desk-polite
  class: Desk
  input: What a waste of my time.
  checks: [{type: max_words, value: 40}]
