format: 1
id: node
title: Three steps on a node with no cluster
cluster: {init: false}
steps:
  - id: first
    text: Make a file named `first`.
    do:
      - run: touch first
    verify:
      - run: test -e ~/first
  - id: second
    text: Make a file named `second`.
    do:
      - run: touch second
    verify:
      - run: test -e ~/first -a -e ~/second
  - id: third
    text: Make a file named `third`.
    do:
      - run: touch third
    verify:
      - run: test -e ~/second -a -e ~/third
