format: 1
id: readiness-gates
title: Readiness decides how far a rollout gets
text: |
  A rolling update trades old pods for new ones, and a new pod counts only once it is ready.
  You will watch a good rollout stay inside its limits, stall a bad one, and then change each
  of the settings that draw those limits.

  The two `ghcr.io/acme/web` images are nginx under other names, so they listen on port 80.
images:
  - {name: "ghcr.io/acme/web:1.4.2", from: nginx}
  - {name: "ghcr.io/acme/web:1.5.0", from: nginx}
# Any new pod may be probed before nginx listens.
errors: ['Readiness probe (failed|errored)']

steps:
  - id: create
    title: Four pods with a readiness probe
    text: |
      Save this as `web.yaml`, apply it, and wait with `kubectl rollout status deployment/web`:

      ```yaml
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: web
      spec:
        replicas: 4
        selector:
          matchLabels:
            app: web
        template:
          metadata:
            labels:
              app: web
          spec:
            containers:
            - name: app
              image: ghcr.io/acme/web:1.4.2
              readinessProbe:
                httpGet: {path: /, port: 80}
                periodSeconds: 2
                timeoutSeconds: 5
      ```

      It names no strategy. See which one it was given, in `kubectl describe deployment web`.
    erratum: >-
      The text's manifest has no readiness probe, and without one a pod is ready as soon as it
      runs. This one adds a probe, on the port that the stand-in image serves.
    hints:
      - "`kubectl apply -f web.yaml` creates the Deployment."
    do:
      - write: web.yaml
        content: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: web
          spec:
            replicas: 4
            selector:
              matchLabels:
                app: web
            template:
              metadata:
                labels:
                  app: web
              spec:
                containers:
                - name: app
                  image: ghcr.io/acme/web:1.4.2
                  readinessProbe:
                    httpGet: {path: /, port: 80}
                    periodSeconds: 2
                    timeoutSeconds: 5
      - run: kubectl apply -f web.yaml
      - &rolled-out
        run: kubectl rollout status deployment/web
    verify:
      - run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.status.availableReplicas == 4
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/'
            - json.spec.strategy.type == 'RollingUpdate'
            - json.spec.strategy.rollingUpdate.maxSurge == '25%'
            - json.spec.strategy.rollingUpdate.maxUnavailable == '25%'
            - json.spec.progressDeadlineSeconds == 600
            - json.spec.revisionHistoryLimit == 10

  - id: envelope
    title: Watch a rollout stay within its limits
    text: |
      Start a watch on the ReplicaSets, then release the next version:

      ```sh
      kubectl get rs -l app=web --watch &
      kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      kubectl rollout status deployment/web
      kill %1
      ```

      Go down the watch's lines, keeping a total of `DESIRED` and of `READY` over both ReplicaSets.
    erratum: >-
      The text has the controller wait for a new pod to be ready before it removes an old one.
      With `maxUnavailable` at one pod, the first old pod goes straight away.
    hints:
      - 25% of four pods is one pod, in each direction.
    do:
      # One line of totals for every change, so no moment of the rollout goes unseen.
      - run: |
          kubectl get rs -l app=web --watch -o json | jq -nr --unbuffered '
            foreach inputs as $rs ({}; .[$rs.metadata.name] = $rs;
              "desired=\(map(.spec.replicas) | add) available=\(map(.status.availableReplicas // 0) | add)")' |
            tee totals.log
        background: totals
      - run: test -s totals.log
        within: 1m
      - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      - *rolled-out
      - stop: totals
        within: 1m
        expect:
          stdout:
            contains: desired=5 available=3
            matches: ['^desired=4 available=4\n', '\ndesired=4 available=[45]$']
          assert: stdout.split('\n').all(line, line.matches('^desired=[345] available=[345]$'))
    verify:
      - run: kubectl get rs -l app=web -o wide
        within: 1m
        expect:
          assert:
            - rows.exists(r, r.IMAGES == 'ghcr.io/acme/web:1.5.0' && r.READY == '4')
            - rows.exists(r, r.IMAGES == 'ghcr.io/acme/web:1.4.2' && r.DESIRED == '0')
    ask:
      - id: bounds
        prompt: >-
          With four replicas and the default strategy, what are the fewest pods that stay available
          during a rollout, and the most that run? Give the two numbers.
        answer: {matches: ['(?i)\b(3|three)\b', '(?i)\b(5|five)\b']}

  - id: stall
    title: Release a version that is never ready
    text: |
      Point the probe at a page that does not exist. The new pods will run, and never be ready:

      ```sh
      kubectl patch deployment web --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/missing"}]'
      kubectl get pods -l app=web
      kubectl get rs -l app=web
      ```

      Look again after a while. `kubectl describe` of a new pod says what its probe gets.
    hints:
      - "`kubectl edit deployment web` works as well: change the probe's `path` to `/missing`."
    do:
      - &break-probe
        run: kubectl patch deployment web --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/missing"}]'
      - run: kubectl get pods -l app=web
        within: 3m
        holds: 6s
        expect:
          assert:
            - size(rows) == 5
            - size(rows.filter(r, r.STATUS == 'Running' && r.READY == '1/1')) == 3
            - size(rows.filter(r, r.STATUS == 'Running' && r.READY == '0/1')) == 2
      - run: kubectl get events --field-selector reason=Unhealthy -o custom-columns=MESSAGE:.message
        within: 1m
        expect:
          stdout: {contains: 'Readiness probe failed: HTTP probe failed with statuscode: 404'}
    verify:
      - run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/missing'
            - json.status.updatedReplicas == 2
            - json.status.availableReplicas == 3
    ask:
      - id: never-ready
        prompt: >-
          A new version's pods never pass their probe. Under the default strategy, does the rollout
          (a) replace every pod anyway, (b) stall while most old pods go on serving, or (c) roll
          itself back? Give the letter.
        answer: {matches: '(?i)^\W*b\b'}

  - id: deadline
    title: Let the deadline pass
    text: |
      After ten minutes without progress a rollout is reported as failed. Make that ten seconds:

      ```sh
      kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":10}}'
      kubectl rollout status deployment/web
      echo $?
      ```

      That exit status is how a pipeline learns of it. Now see whether anything was rolled back.
    hints:
      - Let `rollout status` end by itself. Its error is what this step is after.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":10}}'
      - run: kubectl rollout status deployment/web
        expect:
          exit: 1
          stderr: {contains: deployment "web" exceeded its progress deadline}
    verify:
      - run: kubectl get deployment web -o json
        within: 30s
        expect:
          assert:
            - json.spec.progressDeadlineSeconds == 10
            - json.status.conditions.exists(c, c.type == 'Progressing' && c.status == 'False' && c.reason == 'ProgressDeadlineExceeded')
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/missing'
            - json.status.updatedReplicas == 2
    errors: [exceeded its progress deadline]

  - id: undo
    title: Roll back yourself
    text: |
      Restore the usual deadline, and go back to the version that worked:

      ```sh
      kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":600}}'
      kubectl rollout undo deployment/web
      kubectl get rs -l app=web
      ```

      No ReplicaSet is made. The earlier one grows again, by the one pod that it had lost.
    hints:
      - If you changed the template more than once, find the good revision in `kubectl rollout history` and use `--to-revision`.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":600}}'
      - &undo
        run: kubectl rollout undo deployment/web
      - run: kubectl wait deployment/web --for=jsonpath='{.status.availableReplicas}'=4 --timeout=3m
      - run: kubectl get rs -l app=web
        within: 1m
        expect:
          assert: rows.map(r, r.DESIRED).sort() == ['0', '0', '4']
    verify:
      - run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.spec.progressDeadlineSeconds == 600
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/'
            - json.status.updatedReplicas == 4
            - json.status.availableReplicas == 4
    errors: &applied ["was previously managed with 'kubectl apply'"]

  - id: no-loss
    title: Stall again, and lose no capacity
    text: |
      The stall cost you a pod. Forbid that, and break the probe once more:

      ```sh
      kubectl patch deployment web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0}}}}'
      kubectl patch deployment web --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/missing"}]'
      kubectl get rs -l app=web
      ```
    hints:
      - Set `maxUnavailable` first. If you did not, undo the rollout and break the probe again.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0}}}}'
      - *break-probe
      - run: kubectl get rs -l app=web
        within: 1m
        holds: 6s
        expect:
          assert: rows.map(r, r.READY + '/' + r.DESIRED).sort() == ['0/0', '0/1', '4/4']
    verify:
      - run: kubectl get deployment web -o json
        within: 30s
        expect:
          assert:
            - json.spec.strategy.rollingUpdate.maxUnavailable in [0, '0%']
            - json.status.replicas == 5
            - json.status.updatedReplicas == 1
            - json.status.availableReplicas == 4
    ask:
      - id: price
        prompt: What must the cluster have to spare before a rollout with `maxUnavailable` at 0 can start?

  - id: scale
    title: Scale down, and count ReplicaSets
    text: |
      Undo the broken version again. One pod is enough for what follows, so scale down, with a
      look at the history on either side:

      ```sh
      kubectl rollout undo deployment/web
      kubectl rollout history deployment/web
      kubectl scale deployment/web --replicas=1
      kubectl rollout history deployment/web
      ```
    hints:
      - Only a change to the pod template starts a rollout.
    do:
      - *undo
      - *rolled-out
      - &history
        run: kubectl rollout history deployment/web
        solution_only: true
        expect:
          assert: rows.map(r, r.REVISION) == ['1', '5', '6']
      - run: kubectl scale deployment/web --replicas=1
      - *rolled-out
      - *history
    verify:
      - run: kubectl get deployment web -o json
        within: 30s
        expect:
          assert:
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/'
            - json.status.replicas == 1
            - json.status.availableReplicas == 1
    errors: *applied
    ask:
      - id: replicas
        prompt: >-
          Does changing the replica count make (a) a new ReplicaSet, (b) a new revision of the
          same ReplicaSet, or (c) neither? Give the letter.
        answer: {matches: '(?i)^\W*c\b'}

  - id: min-ready
    title: Make a ready pod wait
    text: |
      A pod can pass its probe and crash a moment later. `minReadySeconds` makes it stay ready
      for a while before it counts:

      ```sh
      kubectl patch deployment web -p '{"spec":{"minReadySeconds":12}}'
      kubectl set image deployment/web app=ghcr.io/acme/web:1.4.2
      kubectl get deployment web --watch
      ```

      For twelve seconds two pods are `READY` and one is `AVAILABLE`. Only then does the old pod
      go. End the watch with Ctrl-C.
    hints:
      - Patch first, so that the rollout runs under the new setting.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":12}}'
      - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.4.2
      - run: kubectl wait deployment/web --for=jsonpath='{.status.readyReplicas}'=2 --timeout=3m
      - run: kubectl get deployment web
        holds: 3s
        expect:
          assert: rows.map(r, [r.READY, r.AVAILABLE]) == [['2/1', '1']]
      - *rolled-out
    verify:
      - run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.spec.minReadySeconds == 12
            - json.spec.template.spec.containers[0].image == 'ghcr.io/acme/web:1.4.2'
            - json.status.replicas == 1
            - json.status.updatedReplicas == 1

  - id: recreate
    title: Never run two versions at once
    text: |
      `Recreate` stops every old pod before it starts a new one. It takes no `rollingUpdate`
      settings, so the patch removes them:

      ```sh
      kubectl patch deployment web -p '{"spec":{"minReadySeconds":0,"strategy":{"type":"Recreate","rollingUpdate":null}}}'
      kubectl get pods -l app=web --watch &
      kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      kubectl rollout status deployment/web
      kill %1
      ```

      Find the moment in the watch when no pod was running.
    hints:
      - Without `"rollingUpdate":null` the server refuses the patch.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":0,"strategy":{"type":"Recreate","rollingUpdate":null}}}'
      - run: kubectl get pods -l app=web
        within: 2m
        expect:
          assert: size(rows) == 1
      # One line for every change: the images of the pods that have not ended.
      - run: |
          kubectl get pods -l app=web --watch -o json | jq -nc --unbuffered '
            foreach inputs as $pod ({}; .[$pod.metadata.name] = $pod;
              map(select(.status.phase | IN("Pending", "Running")) | .spec.containers[0].image) | unique)' |
            tee versions.log
        background: versions
      - run: test -s versions.log
        within: 1m
      - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      - *rolled-out
      - stop: versions
        within: 1m
        expect:
          stdout:
            matches: '^(\["[^"]+:1\.4\.2"\]\n)+(\[\]\n)+(\["[^"]+:1\.5\.0"\]\n?)+$'
    verify:
      - run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.spec.strategy.type == 'Recreate'
            - json.spec.template.spec.containers[0].image == 'ghcr.io/acme/web:1.5.0'
            - json.status.updatedReplicas == 1
            - json.status.availableReplicas == 1

  - id: selector
    title: Try to change the selector
    text: |
      The selector is how a Deployment finds its ReplicaSets and pods. Try to change it:

      ```sh
      kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}}}}'
      ```

      The server has two objections. Answer the first by changing the template's labels as well:

      ```sh
      kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}},"template":{"metadata":{"labels":{"app":"site"}}}}}'
      ```
    hints:
      - Both patches are meant to fail.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}}}}'
        expect:
          exit: 1
          stderr: {contains: ['`selector` does not match template `labels`', field is immutable]}
      - run: kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}},"template":{"metadata":{"labels":{"app":"site"}}}}}'
        expect:
          exit: 1
          stderr:
            matches: 'spec\.selector: .*field is immutable'
            lacks: does not match template
    verify:
      - run: kubectl get deployment web -o jsonpath='{.spec.selector.matchLabels.app}'
        invariant: true
        expect:
          stdout: {equals: web}

teardown:
  - run: kubectl delete deployment web
  - run: rm -f web.yaml totals.log versions.log
