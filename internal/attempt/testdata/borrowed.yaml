id: borrowed
steps:
  - id: look
    do: [{run: "used=$(env | grep ^KUBECON)"}]
    verify: [{run: test -e never}]
