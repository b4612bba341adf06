format: 1
id: tight
title: tight
todo: Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
steps:
  - id: step-1
    title: Run kubectl get ns
    todo:
      - 'Check each suggested `expect` against the text, and add what is missing: Expect — Active.'
      - |-
        These may be commands, and were not taken as actions. Add any that is to be run:
        kubectl get ns
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Run `kubectl get ns`.
      ```sh
      kubectl get ns default
      ```
      **Expect** — `Active`.
    do:
      - run: kubectl get ns default
        within: 1m
        expect:
          output:
            contains: Active
  - id: step-2
    title: Do not run kubectl delete ns default
    todo:
      - Some commands come from running prose. Check that each is meant to be run, and that none is missing.
      - 'Check each suggested `expect` against the text, and add what is missing: Step 2 prints nothing.'
      - |-
        These may be commands, and were not taken as actions. Add any that is to be run:
        kubectl delete ns default
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Do not run `kubectl delete ns default`. Run `sudo systemctl restart kubelet`.
    do:
      - run: sudo systemctl restart kubelet
  - id: step-3
    todo:
      - 'Check each suggested `expect` against the text, and add what is missing: Ready.'
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      ```bash
      kubectl get nodes
      ```
    do:
      - run: kubectl get nodes
        within: 1m
        expect:
          output:
            contains: Ready
  - id: step-4
    title: Start this, and look
    todo:
      - 'Check each suggested `expect` against the text, and add what is missing: pod/p created, then ErrImagePull or ImagePullBackOff. rollout history is short, and QoS Tier: will not appear.'
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Start this, and look:

      ```yaml
      apiVersion: v1
      kind: Pod
      ```

      ```sh
      kubectl get pods
      kubectl rollout history deployment/x
      ```
    do:
      - write: step-4.yaml
        content: |
          apiVersion: v1
          kind: Pod
      - run: kubectl apply -f step-4.yaml
        todo: The text shows this manifest with no command. Check that it is meant to be applied.
      - run: kubectl get pods
        within: 1m
        expect:
          output:
            matches: ErrImagePull|ImagePullBackOff
      - run: kubectl rollout history deployment/x
