id: staged
files: [staged/]
setup:
  - run: cd staged
steps:
  - id: first
    verify: [{run: staged/greet, expect: {stdout: {equals: hello}}}]
  - id: mend
    setup:
      - run: "mkdir broken && echo 'error: sabotage' >&2"
      - run: test ! -e refuse
      - run: echo $RANDOM$RANDOM | tee broken/code
        capture: {code: '(\d+)'}
    do: [{run: mv ~/broken ~/mended}]
    verify: [{run: cat mended/code, expect: {assert: stdout == vars.code}}]
  - id: last
    verify: [{run: test -d mended}]
