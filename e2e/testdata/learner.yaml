id: learner
title: A short lab that starts no pods
setup:
  - run: kubectl create configmap settings --from-literal=colour=red; from_setup=yes
steps:
  - id: edit
    title: Edit an object
    text: Change the colour in the ConfigMap `settings` to blue, and ask `crictl` as root for its version.
    do:
      - run: kubectl patch configmap settings -p '{"data":{"colour":"blue"}}'
      - run: sudo crictl version
        expect:
          stdout: {contains: containerd}
    verify:
      - run: kubectl get configmap settings -o json
        expect:
          assert: json.data.colour == 'blue'
  - id: create
    title: Make another
    text: Make a ConfigMap named `extra`.
    do:
      - run: kubectl create configmap extra
    verify:
      # lab cannot tell what a pipe reads, so `lab next` waits for it.
      - run: kubectl get configmaps -o name | grep -x configmap/extra
        within: 10m
  - id: last
    title: Answer
    ask:
      - {id: sum, prompt: "One and one?", answer: {equals: "2"}}
