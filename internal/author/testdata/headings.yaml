format: 1
id: headings
title: 'Namespaces: a first look'
todo:
  - Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
  - 'A lab has one node. Check that one is enough for this topology: pair: a control plane and a worker.'
  - |-
    These may be commands, and were not taken as actions. Add any that is to be run:
    kubectl get events
text: |
  Two teams, one cluster.
setup:
  - run: kubectl create namespace blue
steps:
  - id: save-a-quota
    title: Save a quota
    todo: 'Check each suggested `expect` against the text, and add what is missing: resourcequota/q created.'
    text: |
      Save this as `quota.yaml`:

      ~~~yaml
      apiVersion: v1
      kind: ResourceQuota
      metadata: {name: q}
      spec:
        hard: {pods: "0"}
      ~~~

      1. Read it.
      2. Apply it:

              ```bash
              kubectl -n blue apply -f quota.yaml
              ```

      #### Why

      Because.
    do:
      - write: quota.yaml
        content: |
          apiVersion: v1
          kind: ResourceQuota
          metadata: {name: q}
          spec:
            hard: {pods: "0"}
      - run: kubectl -n blue apply -f quota.yaml
        expect:
          output:
            contains: resourcequota/q created
  - id: hit-it
    title: Hit it
    todo:
      - The code that starts "resources:" looks like part of a file. Write the whole file, or make the change with a command.
      - 'Check each suggested `expect` against the text, and add what is missing: kubectl -n $NS run prints: Error from server (Forbidden): pods "p" is forbidden: exceeded quota: q, ...'
    text: |
      ```bash
      NS=blue
      kubectl -n $NS get pods -w
      kubectl -n $NS run p --image=registry.k8s.io/pause:3.10
      ```

      Add this somewhere:

      ```yaml
      resources:
        limits: {cpu: 1}
      ```
    do:
      - run: NS=blue
      - run: kubectl -n $NS get pods -w
        background: job-1
        todo: This does not end by itself, so it is drafted as a job. Add a `stop` where the text ends it.
      - run: kubectl -n $NS run p --image=registry.k8s.io/pause:3.10
        expect:
          exit: nonzero
          output:
            contains: Error from server (Forbidden)
teardown:
  - run: kubectl delete namespace blue
