id: questions
steps:
  - id: first
    verify: [{run: cat word, points: 1, capture: {word: '(.+)'}}]
    ask:
      - {id: count, prompt: "How many?", points: 1, answer: {number: 470047}}
      - {id: kind, prompt: "Which kind?", points: 1, choices: [Pod, ReplicaSet], answer: {choice: ReplicaSet}}
      - {id: word, prompt: "Which word?", points: 1, answer: {assert: answer == vars.word}}
