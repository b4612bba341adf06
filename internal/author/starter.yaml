# Check this file with `lab validate FILE`, and prove it on a real cluster with `lab test FILE`.
# For help in an editor, run `lab schema > lab.schema.json` beside it.
# yaml-language-server: $schema=lab.schema.json
format: 1
id: my-lab
title: Scaling is not a rollout
level: beginner
minutes: 5

# The guest is offline. It can pull these names, and a few common ones.
images: [registry.k8s.io/pause:3.10]

# Runs first, for everyone, and is not graded.
setup:
  - run: kubectl create deployment web --image=registry.k8s.io/pause:3.10

steps:
  - id: scale
    title: Scale the Deployment
    # Markdown, for the learner. It must state all that the checks demand.
    text: |
      Scale the Deployment `web` to two pods, and read its history. Then try to scale `nope`,
      which does not exist, and read the error.
    hints:
      - Look at `kubectl scale --help`.
    # The solution, which `lab run` types into one bash.
    do:
      # With no `expect`, it must exit 0, and a person is free to do it another way.
      - run: kubectl scale deployment/web --replicas=2
      # An error that the step means to provoke: a person must meet it too.
      - goal: You have tried to scale `nope`, and been refused
        run: kubectl scale deployment/nope --replicas=2
        expect:
          exit: 1
          stderr: {contains: 'deployments.apps "nope" not found'}
    # Other right ways. `lab test` types each as a person would, and it must pass.
    also:
      - - run: kubectl patch deploy web -p '{"spec":{"replicas":2}}'
        - run: k scale --replicas 2 deploy nope
      - - run: lab answer revisions just one
    # Near misses. Each must fail.
    wrong:
      - - run: kubectl scale deployment web nope --replicas=3
      - - run: lab answer revisions 2
    # The state that the step must leave, whoever did it and however.
    verify:
      - goal: Two pods of `web` are ready, and it asks for no more # what `lab check` shows
        run: kubectl get deployment web -o json
        within: 2m # tried again until it holds
        expect:
          assert: [json.spec.replicas == 2, json.status.readyReplicas == 2]
    # What they must find out, by any means. A person answers with `lab answer ID TEXT`.
    ask:
      - id: revisions
        prompt: How many revisions does `kubectl rollout history deployment/web` list?
        answer: {number: 1}
    # Shown once the step is passed or given up.
    explanation: |
      A revision is a version of the pod template. `replicas` lies outside it, so scaling makes none.

teardown:
  - run: kubectl delete deployment web
