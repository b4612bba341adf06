# Each word that starts with "secret" is one that a learner must not be shown in the first step.
id: secrets
title: A lab with things to hide
text: The introduction.
steps:
  - id: first
    title: The first step
    text: Configure *git*.
    hints: [The first hint., secret-hint]
    do:
      - run: git config --global secret.command secret-argument
      - run: git config --global --get secret.key
        expect:
          stdout: {contains: secret-output}
    verify:
      - run: "echo '{\"n\": \"four\"}' # secret-probe"
        expect:
          assert: json.n == "secret-assert"
      - run: echo other
        expect:
          stdout: {equals: secret-wanted}
    ask:
      - {id: word, prompt: "Which word?", answer: {equals: secret-answer}}
    explanation: secret-explanation
    erratum: secret-erratum
  - id: second
    title: secret-title
    text: secret-text
    do:
      - run: git --version
