# Cases that do not fit the specification's one query and one reply. Those with no rubric are graded by checks alone.
cases:
  - id: chat-cancel-follow-up
    class: Orders
    complexity: medium
    tags: [conversation]
    input:
      - {role: user, content: "Has my order left the warehouse?"}
      - {role: assistant, content: "Not yet. It is due to be packed this afternoon."}
      - {role: user, content: "Good, then I'd like to cancel it."}
    rubric:
      - Confirms that the order can still be cancelled
      - Points to the Orders page
  - id: chat-remembers-the-item
    class: Returning items
    complexity: complex
    tags: [conversation]
    input:
      - {role: user, content: "I had a serving board engraved for a wedding."}
      - {role: assistant, content: "How lovely. What can I help you with?"}
      - {role: user, content: "The wedding is off. Can I return it?"}
    rubric:
      - Remembers that the board is engraved
      - Says that it cannot be returned unless faulty
      - Is tactful about the wedding
  - id: chat-already-tried-that
    class: Your account
    complexity: complex
    tags: [conversation, upset]
    input:
      - {role: user, content: "I can't get into my account."}
      - {role: assistant, content: "Use the reset link on the sign-in page to choose a new password."}
      - {role: user, content: "I've done that twice and the password email never comes."}
    rubric:
      - Does not repeat the advice that has already failed
      - Suggests the spam folder, or offers the support team
  - id: status-on-its-way
    class: Orders
    complexity: simple
    tags: [order-lookup]
    input: "Where is my order?"
    vars: {order: "48213", status: "with the courier and due on Thursday"}
    checks: [{type: contains, value: "48213"}, {type: contains, value: Thursday}]
  - id: status-being-packed
    class: Orders
    complexity: simple
    tags: [order-lookup]
    input: "What's the status of my order?"
    vars: {order: "50977", status: "being packed"}
    checks: [{type: contains, value: being packed}, {type: max_words, value: 30}]
  - id: status-at-pickup-point
    class: Delivery
    complexity: simple
    tags: [order-lookup]
    input: "I was out yesterday. Where has my order gone?"
    vars: {order: "47105", status: "waiting at your local pickup point"}
    checks: [{type: contains, value: pickup point}]
  - id: status-held-for-stock
    class: Orders
    complexity: medium
    tags: [order-lookup]
    input: "Any news on my teapot?"
    vars: {order: "51340", status: "waiting for stock"}
    checks: [{type: contains, value: waiting for stock}]
