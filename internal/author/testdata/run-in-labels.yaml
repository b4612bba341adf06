format: 1
id: run-in-labels
title: A ConfigMap is not a restart
todo:
  - Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
  - 'Which step is this about? Step 9: there is no such step.'
  - 'In `teardown`: Some commands come from running prose. Check that each is meant to be run, and that none is missing.'
  - |-
    These may be commands, and were not taken as actions. Add any that is to be run:
    kubectl rolling-update web
    kubectl explain pod
text: |
  **Post** — an invented post, for this test. It shows:

  ```
  $ kubectl rolling-update web
  ```
kubernetes: "1.35"
images:
  - redis:7
steps:
  - id: step-1
    title: Make somewhere to work
    todo:
      - Some commands come from running prose. Check that each is meant to be run, and that none is missing.
      - 'Check each suggested `expect` against the text, and add what is missing: step 1: hello there, which --www serves.'
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Make somewhere to work — `mkdir -p ~/site && echo 'hello there' >
      ~/site/index.html` — and start `kubectl proxy --www=$HOME/site &`. Then `curl -s
      localhost:8001/static/`. Note that `kubectl proxy` has `--port` too.
    do:
      - run: mkdir -p ~/site && echo 'hello there' > ~/site/index.html
      - run: kubectl proxy --www=$HOME/site
        background: proxy-1
      - run: curl -s localhost:8001/static/
        within: 1m
        expect:
          output:
            contains: hello there
  - id: step-2
    title: Create the map, and a pod that reads it
    todo: 'Check each suggested `expect` against the text, and add what is missing: Step 2: configmap/greeting created, not configmap "greeting" created.'
    text: |
      Create the map, and a pod that reads it:

      ```sh
      # The map first.
      kubectl create configmap greeting \
        --from-literal=word=hello
      cat <<'EOF' | kubectl apply -f -
      apiVersion: v1
      kind: Pod
      # a comment in the manifest

      metadata: {name: reader}
      spec:
        containers:
        - {name: c, image: busybox:1.36}
      EOF
      for i in 1 2; do
        kubectl get pod reader
      done
      ```

      Which came first? Does `jsonpath='{.items[?(@.x)]}'` matter.
    do:
      - run: |-
          kubectl create configmap greeting \
            --from-literal=word=hello
        expect:
          output:
            contains: configmap/greeting created
      - run: |-
          cat <<'EOF' | kubectl apply -f -
          apiVersion: v1
          kind: Pod
          # a comment in the manifest

          metadata: {name: reader}
          spec:
            containers:
            - {name: c, image: busybox:1.36}
          EOF
      - run: |-
          for i in 1 2; do
            kubectl get pod reader
          done
    ask:
      - id: q1
        prompt: Which came first?
  - id: step-3
    title: Apply this with kubectl apply -f old.yaml
    todo:
      - Some commands come from running prose. Check that each is meant to be run, and that none is missing.
      - 'Check each suggested `expect` against the text, and add what is missing: Step 3: no matches for kind "Ingress" in version "extensions/v1beta1".'
    text: |
      Apply this with `kubectl apply -f old.yaml`:

      ```yaml
      apiVersion: extensions/v1beta1
      kind: Ingress
      metadata:
        name: old
      ```
    do:
      - write: old.yaml
        todo: An Ingress will not work, as no add-on gives it. Do without it, or install what it needs in `setup`.
        content: |
          apiVersion: extensions/v1beta1
          kind: Ingress
          metadata:
            name: old
      - run: kubectl apply -f old.yaml
        expect:
          exit: nonzero
          output:
            contains: no matches for kind "Ingress" in version "extensions/v1beta1"
  - id: step-4
    title: Try the old flag, and scale what is not there
    todo: 'Check each suggested `expect` against the text, and add what is missing: Steps 4 and 5: unknown flag: --generator, as .spec is never read.'
    text: |
      Try the old flag, and scale what is not there:

      ```
      kubectl run x --image=redis:7 --generator=run/v1
      kubectl get pod <pod-name>
      kill %1
      ```
    do:
      - run: kubectl run x --image=redis:7 --generator=run/v1
        expect:
          exit: nonzero
          output:
            contains: 'unknown flag: --generator'
      - run: kubectl get pod <pod-name>
        todo: This has a placeholder. Put the real value in, or look it up with $(…).
      - stop: proxy-1
  - id: step-5
    title: Think about it
    todo:
      - 'Check each suggested `expect` against the text, and add what is missing: Steps 4 and 5: unknown flag: --generator, as .spec is never read.'
      - This step has no command. Add the solution under `do`, or keep it as a question with `ask`.
    text: |
      Think about it.
teardown:
  - run: kubectl delete pod reader; kubectl delete configmap greeting
