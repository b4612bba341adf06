id: explained
title: A lab whose steps are explained
steps:
  - id: one
    do: [{run: touch one}]
    verify: [{goal: The first file is there, run: test -e one, within: 1h}]
    explanation: Why the *first*.
    erratum: The source errs.
  - id: two
    do: [{run: "touch two; echo made $((1 + 1)); echo noted >&2"}]
    verify: [{run: test -e two, within: 1h}]
    explanation: Why the second.
  - id: three
    do: [{run: touch three}]
    verify: [{run: test -e three, within: 1h}]
    explanation: Why the third.
