format: 1
id: every-key
title: 2024
text: Before the first step.
kubernetes: 1.30
cluster: {feature_gates: {InPlacePodVerticalScaling: false}, keep_taint: true, addons: [storage], init: true}
images: [busybox:1.36, {name: acme/web:1.5, from: nginx}]
errors: deprecated
setup:
  - {run: kubectl proxy, background: proxy}
steps:
  - id: 1
    title: All of it
    text: Markdown.
    erratum: The text is wrong.
    points: 0.5
    hints: [One., Two.]
    errors: []
    do:
      - {write: empty.txt, content: ""}
      - run: vi
        tty: true
        send: [{wait: "~", type: ":q\r"}, {type: " "}]
        timeout: 1m30s
        expect: {exit: timeout, output: {lacks: 010}}
      - run: date
        capture: {year: '(\d{4})'}
        solution_only: true
        when: kubernetes.minor >= 35
        expect:
          exit: nonzero
          stdout: &text
            equals: |
              two
              lines
          stderr:
            contains: |
              last line
            matches: ['^$', 'a+']
          assert: "!stdout.contains('x')"
      - stop: proxy
        within: 5s
        expect: {stdout: *text}
    verify:
      - {run: true, holds: 500ms, invariant: true}
    ask:
      - {id: count, prompt: "How many?", answer: {equals: 1.50}}
      - {id: why, prompt: "Why?"}
  - id: plain
    do: [{run: ls, expect: {assert: [exit == 0]}}]
  - id: parts
    setup: [{run: touch a}]
    do: [{run: rm b, goal: See it fail, points: 0.1, expect: {exit: 1}}]
    also:
      - [{run: unlink b}]
    wrong:
      - - run: rm a
    verify: [{run: hostname, goal: It has a name, points: 0.2, capture: {node: (.+)}}]
    ask:
      - {id: none, prompt: "How many?", points: 1, answer: {number: 0}}
      - {id: kind, prompt: "Which?", choices: [Pod, 2], answer: {choice: 2}}
      - {id: where, prompt: "Where?", answer: {assert: answer == vars.node}}
    explanation: Because.
teardown:
  - {run: rm empty.txt, expect: {exit: any}}
level: beginner
minutes: 20
files: [manifests/, app.conf]
exam: {time_limit: 2h, pass_mark: 66.5%}
