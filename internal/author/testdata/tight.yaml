format: 1
id: tight
title: tight
todo: Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
steps:
  - id: step-1
    title: Run kubectl get ns
    todo:
      - The prose has "kubectl get ns", which was taken for a mention of a longer command. Add it if it is to be run too.
      - 'Check each suggested `expect` against the text, and add what is missing: Expect — Active.'
    text: |
      Run `kubectl get ns`.
      ```sh
      kubectl get ns default
      ```
      **Expect** — `Active`.
    do:
      - run: kubectl get ns default
        expect:
          output:
            contains: Active
  - id: step-2
    title: Do not run kubectl delete ns default
    todo:
      - Some commands come from running prose. Check that each is meant to be run, and that none is missing.
      - 'Check each suggested `expect` against the text, and add what is missing: Step 2 prints nothing.'
      - Nothing here is asked of a person. Add an `expect` or a `verify`.
    text: |
      Do not run `kubectl delete ns default`. Run `sudo systemctl restart kubelet`.
    do:
      - run: sudo systemctl restart kubelet
  - id: step-3
    todo: 'Check each suggested `expect` against the text, and add what is missing: Ready.'
    text: |
      ```bash
      kubectl get nodes
      ```
    do:
      - run: kubectl get nodes
        expect:
          output:
            contains: Ready
  - id: step-4
    title: Start this, and look
    todo: 'Check each suggested `expect` against the text, and add what is missing: pod/p created, then ErrImagePull or ImagePullBackOff. rollout history is short, and QoS Tier: will not appear.'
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
        todo: The text shows this manifest with no name and no command. Check that it is meant to be applied here.
        expect:
          output:
            contains: pod/p created
      - run: kubectl get pods
        expect:
          output:
            matches: ErrImagePull|ImagePullBackOff
      - run: kubectl rollout history deployment/x
