# hush: a comment
id: final
exam: {time_limit: 2h, pass_mark: 60%}
errors: [hush]
steps:
  - id: make
    title: Make a folder
    hints: [hush]
    erratum: hush
    explanation: hush
    do: [{run: mkdir made; echo hush}]
    also: [[{run: mkdir -p made; echo hush}]]
    wrong: [[{run: touch made hush}]]
    verify:
      - goal: hush
        run: |
          # hush
          stat -c %F made
        expect: {stdout: {equals: directory, lacks: hush}}
  - id: mend
    title: Mend a file
    points: 2
    setup: [{run: echo broken >state}]
    do: [{run: echo sound >state}]
    verify:
      # It is right only from the second look on.
      - run: test -e looked && cat state; touch looked
        within: 3s
        expect: {stdout: {equals: sound}}
      - {run: cat state, holds: 300ms, expect: {stdout: {equals: sound}}, capture: {state: "(hush|.+)"}}
    ask: [{id: now, prompt: "What does it hold?", answer: {equals: sound, lacks: hush}}]
  - id: refused
    title: Meet an error
    do:
      - run: git rev-parse HEAD
        expect: {exit: nonzero, stderr: {contains: not a git repository}}
  - id: count
    title: Count
    ask: [{id: sum, prompt: "What is one and one?", answer: {number: 2}}]
teardown: [{run: echo hush}]
