format: 1
id: way-out
title: A node with a runtime and no cluster, which is quick to install
cluster:
  init: false
steps:
  - id: before
    title: Fetch before the checkpoint
    text: Fetch a page.
    do:
      - run: curl -sS http://outside.test/
        expect:
          stdout: {equals: outside}
  - id: after
    title: Fetch after it
    text: Fetch another.
    do:
      - run: curl -sSk https://outside.test/
        expect:
          stdout: {equals: outside}
