id: riddle
steps:
  - id: sum
    ask: [{id: sum, prompt: "What is one and one?", answer: {number: 2}}]
    explanation: It is two.
