# Check this file with `lab validate FILE`, and prove it on a real cluster with `lab test FILE`.
# For help in an editor, run `lab schema > lab.schema.json` beside it.
# yaml-language-server: $schema=lab.schema.json
format: 1
id: my-lab
title: Scaling is not a rollout

# The guest is offline. It can pull these names, and a few common ones.
images: [registry.k8s.io/pause:3.10]

# Runs first, for everyone, and is not graded.
setup:
  - run: kubectl create deployment web --image=registry.k8s.io/pause:3.10

steps:
  - id: scale
    title: Scale the Deployment
    # Markdown, for the learner.
    text: |
      Scale the Deployment `web` to two pods. Then try the same on `nope`, which does not exist,
      and read the error.
    hints:
      - Look at `kubectl scale --help`.
    # The solution, which `lab run` types into one bash.
    do:
      # With no `expect`, it must exit 0, and a person is free to do it another way.
      - run: kubectl scale deployment/web --replicas=2
      # With `expect`, a person must get this result from some `kubectl scale` of their own.
      - run: kubectl scale deployment/nope --replicas=2
        expect:
          exit: 1
          stderr: {contains: 'deployments.apps "nope" not found'}
    # The state that the step must leave, whoever did it and however.
    verify:
      - run: kubectl get deployment web -o json
        within: 2m # tried again until it holds
        expect:
          assert: json.status.readyReplicas == 2
    # A person answers with `lab answer ID TEXT`. With no `answer`, an instructor reads it.
    ask:
      - id: revisions
        prompt: How many revisions does `kubectl rollout history deployment/web` list?
        answer: {number: 1}

teardown:
  - run: kubectl delete deployment web
