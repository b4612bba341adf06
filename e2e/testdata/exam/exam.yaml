id: final
exam: {time_limit: 1h, pass_mark: 66%}
files: [manifests/]
steps:
  - id: mend
    text: Make the colour in the ConfigMap `settings` blue.
    setup: [{run: kubectl apply -f manifests/settings.yaml}]
    do:
      - run: kubectl patch configmap settings -p '{"data":{"colour":"blue"}}'
    verify:
      - run: kubectl get configmap settings -o jsonpath='{.data.colour}'
        within: 3s
        expect: {stdout: {equals: blue}}
  - id: refused
    text: Try to make a ConfigMap named `Bad_Name`.
    do:
      - run: kubectl create configmap Bad_Name
        expect: {exit: 1, stderr: {contains: RFC 1123}}
  - id: account
    text: Make a ServiceAccount named `robot`.
    do: [{run: kubectl create serviceaccount robot}]
    verify: [{run: kubectl get serviceaccount robot}]
