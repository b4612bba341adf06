format: 1
id: readiness-gates
title: Readiness decides how far a rollout gets
level: intermediate
minutes: 40
text: |
  A rolling update trades old pods for new ones, and a new pod counts only once it is ready.
  You will watch a good rollout stay inside its limits, stall a bad one, and then change each
  of the settings that draw those limits.

  Work in the `default` namespace. Any other command that has the same result is as good as the
  one shown. The two `ghcr.io/acme/web` images are nginx under other names, so they listen on port 80.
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
      - "`kubectl apply -f web.yaml` creates the Deployment, and mends it after you have corrected the file."
      - If the pods run and are never ready, check the probe's path and port.
    do:
      - &manifest
        write: web.yaml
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
      - run: kubectl get deployment web -o json
        solution_only: true
        expect:
          assert:
            - json.spec.strategy.type == 'RollingUpdate'
            - json.spec.strategy.rollingUpdate.maxSurge == '25%'
            - json.spec.strategy.rollingUpdate.maxUnavailable == '25%'
            - json.spec.progressDeadlineSeconds == 600
            - json.spec.revisionHistoryLimit == 10
    also:
      - - *manifest
        - run: k create -f - <web.yaml
      - - run: k create deploy web --image ghcr.io/acme/web:1.4.2 --replicas 0
        - run: >-
            k patch deploy web --type json -p '[{"op":"add","path":"/spec/template/spec/containers/0/name","value":"app"},
            {"op":"add","path":"/spec/template/spec/containers/0/readinessProbe","value":{"httpGet":{"port":80}}}]'
        - run: k scale deploy web --replicas 4
      - - run: lab answer strategy rolling update
    wrong:
      - - run: kubectl create deployment web --image=ghcr.io/acme/web:1.4.2 --replicas=4
      - - *manifest
        - run: "sed 's/port: 80/port: 8080/' web.yaml | kubectl apply -f -"
    verify:
      - goal: The Deployment `web` has the manifest's selector, container name, image, replicas and probe
        run: kubectl get deployment web -o json
        expect:
          assert:
            - json.spec.selector.matchLabels.app == 'web'
            - json.spec.template.spec.containers[0].name == 'app'
            - &old-image json.spec.template.spec.containers[0].image == 'ghcr.io/acme/web:1.4.2'
            - &four json.spec.replicas == 4
            - &good-probe json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/'
            - json.spec.template.spec.containers[0].readinessProbe.httpGet.port == 80
      - goal: Its four pods are available
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert: &four-available json.status.availableReplicas == 4
    ask:
      - id: strategy
        prompt: Which strategy does a Deployment get if it names none?
        choices: [BlueGreen, Canary, Recreate, RollingUpdate]
        answer: {choice: RollingUpdate}
    explanation: |
      The default is `RollingUpdate`, with `maxSurge` and `maxUnavailable` at 25%. The only other
      strategy is `Recreate`. Canary and blue-green releases need something that splits traffic.

  - id: envelope
    title: Watch a rollout stay within its limits
    text: |
      Start a watch on the ReplicaSets, then release `ghcr.io/acme/web:1.5.0`:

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
      - The container is named `app`, which is the word before the `=`.
      - If you missed the watch, work it out from `RollingUpdateStrategy` in `kubectl describe deployment web`.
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
    also:
      - - run: sed -i s/1.4.2/1.5.0/ web.yaml; k apply -f web.yaml
        - run: watch -n1 kubectl get rs
          timeout: 3s
          expect: {exit: timeout}
      - - run: k patch deploy web -p '{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"ghcr.io/acme/web:1.5.0"}]}}}}'
      - - run: lab answer fewest at least 3
        - run: lab answer most five pods
    wrong:
      - - run: kubectl set image deployment/web web=ghcr.io/acme/web:1.5.0
      - - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.5
      - - run: lab answer fewest 5
        - run: lab answer most 3
    verify:
      - goal: Four pods of `web` run `ghcr.io/acme/web:1.5.0`, and no other is left
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert:
            - &new-image json.spec.template.spec.containers[0].image == 'ghcr.io/acme/web:1.5.0'
            - &observed json.status.observedGeneration == json.metadata.generation
            - &four-updated json.status.updatedReplicas == 4
            - &four-only json.status.replicas == 4
            - *four-available
    ask:
      - id: fewest
        prompt: With four replicas and the default strategy, how many pods must stay available during a rollout?
        answer: {number: 3}
      - id: most
        prompt: And what is the highest total of `DESIRED` that the strategy allows?
        answer: {number: 5}
    explanation: |
      25% of four is one pod in each direction: at most five are asked for, and at least three are
      available. The controller uses both allowances at once, so the first old pod goes before any new
      one is ready.

  - id: stall
    title: Release a version that is never ready
    text: |
      Point the probe at `/missing`, and change nothing else. The new pods will run, and never be ready:

      ```sh
      kubectl patch deployment web --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/missing"}]'
      kubectl get pods -l app=web
      kubectl get rs -l app=web
      ```

      Look again after a while. `kubectl describe` of a new pod says what its probe gets.
    hints:
      - "`kubectl edit deployment web` works as well: change the probe's `path` to `/missing`."
      - A new pod's first probe may find nothing listening yet. Read the later events.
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
    also:
      - - run: kubectl edit deployment web
          tty: true
          send: [{wait: "apiVersion:", type: ":%s,path: /$,path: /missing,\r:wq\r"}]
      - - run: "sed -i 's/1.4.2/1.5.0/; s,path: /,&missing,' web.yaml; k apply -f web.yaml"
      - - run: lab answer ready 3 pods
        - run: lab answer status HTTP 404
    wrong:
      # The file still has the first image.
      - - run: "sed -i 's,path: /,&missing,' web.yaml; kubectl apply -f web.yaml"
      - - run: KUBE_EDITOR='sed -i s/readinessProbe:/livenessProbe:/;s,path:./$,&missing,' kubectl edit deployment web
      - - run: lab answer ready 4
    verify:
      - goal: The readiness probe asks for `/missing`, still with four replicas of `1.5.0`
        run: kubectl get deployment web -o json
        expect:
          assert:
            - &bad-probe json.spec.template.spec.containers[0].readinessProbe.httpGet.path == '/missing'
            - *new-image
            - *four
      - goal: The controller has made pods with that probe
        run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - *observed
            - &under-way json.status.updatedReplicas < json.status.replicas
    ask:
      - id: ready
        prompt: Once nothing moves any more, how many pods of `web` are ready?
        answer: {number: 3}
      - id: status
        prompt: Which HTTP status code does a new pod's probe get?
        answer: {number: 404}
    explanation: |
      nginx answers 404, so the two new pods never count as available. One old pod was allowed to go
      at the start, and the other three must stay. The probe is all that kept a broken version from
      replacing every working pod.

  - id: deadline
    title: Let the deadline pass
    text: |
      After ten minutes without progress a rollout is reported as failed. Make that ten seconds, and
      leave the probe broken:

      ```sh
      kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":10}}'
      kubectl rollout status deployment/web
      echo $?
      ```

      That exit status is how a pipeline learns of it. Then look at the pods again.
    hints:
      - "`progressDeadlineSeconds` belongs directly under the Deployment's `spec`, and not in the pod template."
      - Let `rollout status` end by itself, and run `echo $?` as the very next command.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":10}}'
      - run: kubectl rollout status deployment/web
        solution_only: true
        expect:
          exit: 1
          stderr: {contains: deployment "web" exceeded its progress deadline}
    also:
      - - run: KUBE_EDITOR='sed -i /DeadlineSeconds/s/600/10/' k edit deploy web
        - run: k rollout status deploy web; lab answer exit $?
      - - run: k get deploy web -o json | jq '.spec.progressDeadlineSeconds = 10' | k replace -f -
        - run: k describe deploy web | grep Progressing
    wrong:
      - - run: kubectl patch deployment web -p '{"spec":{"template":{"spec":{"progressDeadlineSeconds":10}}}}'
      - - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":10}}'; kubectl rollout undo deployment/web
      - - run: lab answer pods rolled back
    verify:
      - goal: The deadline is ten seconds, and the rollout of `/missing` has run past it
        run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - json.spec.progressDeadlineSeconds == 10
            - *bad-probe
            - json.status.conditions.exists(c, c.reason == 'ProgressDeadlineExceeded')
    errors: [exceeded its progress deadline]
    ask:
      - id: exit
        prompt: With what status does `kubectl rollout status` exit once the deadline has passed?
        answer: {number: 1}
      - id: pods
        prompt: What happened to the new pods when it passed?
        choices: [rolled back, restarted, left as they were]
        answer: {choice: left as they were}
    explanation: |
      The deadline turns the `Progressing` condition `False`, and `rollout status` exits 1 on seeing
      that. Kubernetes never rolls back by itself. That is for you, or for the pipeline that read the status.

  - id: undo
    title: Roll back yourself
    text: |
      Restore the deadline of 600 seconds, and go back to the version that worked, which is `1.5.0`
      with the probe at `/`:

      ```sh
      kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":600}}'
      kubectl rollout undo deployment/web
      kubectl get rs -l app=web
      ```
    hints:
      - If you changed the template more than once, find the good revision in `kubectl rollout history` and use `--to-revision`.
      - An undo restores only the pod template, so the deadline needs a change of its own.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":600}}'
      - &undo
        run: kubectl rollout undo deployment/web
      - run: kubectl wait deployment/web --for=jsonpath='{.status.availableReplicas}'=4 --timeout=3m
      - run: kubectl get rs -l app=web
        within: 1m
        expect:
          assert: rows.map(r, r.DESIRED).sort() == ['0', '0', '4']
    also:
      - - run: k rollout undo deploy web --to-revision=2
        - run: k patch deploy web -p '{"spec":{"progressDeadlineSeconds":null}}'
      - - run: sed s/1.4.2/1.5.0/ web.yaml | k replace -f -
    wrong:
      - - run: kubectl rollout undo deployment/web
      - - run: kubectl rollout undo deployment/web --to-revision=1
        - run: kubectl patch deployment web -p '{"spec":{"progressDeadlineSeconds":600}}'
    verify:
      - goal: The deadline is 600 seconds
        run: kubectl get deployment web -o json
        expect:
          assert: json.spec.progressDeadlineSeconds == 600
      - goal: Four pods run `1.5.0` with the probe at `/`, and no other is left
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert: [*new-image, *good-probe, *observed, *four-updated, *four-only, *four-available]
    errors: &applied ["was previously managed with 'kubectl apply'"]
    explanation: |
      No ReplicaSet is made. The earlier one grows again, by the one pod that it had lost, which is why
      this rollback is quick. If the manifest is kept in git, revert it there too, or the next apply
      brings the fault back.

  - id: no-loss
    title: Stall again, and lose no capacity
    text: |
      The stall cost you a pod. Forbid that with a `maxUnavailable` of 0. Then point the probe at
      `/missing` once more, and leave it so:

      ```sh
      kubectl patch deployment web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0}}}}'
      kubectl patch deployment web --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/missing"}]'
      kubectl get rs -l app=web
      ```
    hints:
      - >-
        Set `maxUnavailable` first: a pod that has gone does not come back. If you did not, undo the
        rollout, let it finish, and break the probe again.
    do:
      - &no-loss
        run: kubectl patch deployment web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0}}}}'
      - *break-probe
      - run: kubectl get rs -l app=web
        within: 1m
        holds: 6s
        expect:
          assert: rows.map(r, r.READY + '/' + r.DESIRED).sort() == ['0/0', '0/1', '4/4']
    also:
      - - run: KUBE_EDITOR='sed -i /maxUnavailable/s/25%/0%/;s,path:./$,&missing,' k edit deploy web
      - - run: k patch deploy web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0,"maxSurge":1}}}}'
        - run: k rollout undo deploy web
    wrong:
      - - run: kubectl rollout undo deployment/web; kubectl wait deployment/web --for=jsonpath='{.status.availableReplicas}'=3
        - *no-loss
      - - run: kubectl patch deployment web -p '{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0}}}}'
        - *break-probe
    verify:
      - goal: "`maxUnavailable` is 0, and the probe asks for `/missing`"
        run: kubectl get deployment web -o json
        expect:
          assert:
            - json.spec.strategy.rollingUpdate.maxUnavailable in [0, '0%']
            - *bad-probe
      - goal: That rollout has begun, and four pods are still available
        run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert: [*observed, *under-way, *four-available]
    ask:
      - id: price
        prompt: What does any rollout need if `maxUnavailable` is 0?
        choices: [another node, room for an extra pod, a longer deadline]
        answer: {choice: room for an extra pod}
    explanation: |
      No old pod may go until a new one is available, so the new one has to run beside all four. That
      takes spare capacity, and it is why the server refuses a `maxSurge` of 0 together with this.

  - id: scale
    title: Scale down, and count ReplicaSets
    text: |
      Undo the broken version again, so that the probe asks for `/`. One pod is enough for what
      follows, so scale down to one, with a look at the history on either side:

      ```sh
      kubectl rollout undo deployment/web
      kubectl rollout history deployment/web
      kubectl scale deployment/web --replicas=1
      kubectl rollout history deployment/web
      kubectl get rs -l app=web
      ```
    hints:
      - Undo once. A second undo returns to the broken probe.
      - The undo changes the history as well, so compare only the two lists that follow it.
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
    also:
      - - run: KUBE_EDITOR='sed -i s,/missing,/,;/^..replicas:/s/4/1/' k edit deploy web
      - - run: k patch deploy web -p '{"spec":{"replicas":1}}'; k rollout undo deploy web
      - - run: lab answer replicas neither
    wrong:
      - - run: kubectl scale deployment/web --replicas=1
      - - run: kubectl rollout undo deployment/web
      - - run: lab answer replicas a new revision
    verify:
      - goal: "`web` has just one pod, with the probe at `/`, and it is available"
        run: kubectl get deployment web -o json
        within: 1m
        expect:
          assert:
            - *good-probe
            - json.spec.replicas == 1
            - *observed
            - &one-updated json.status.updatedReplicas == 1
            - &one-only json.status.replicas == 1
            - &one-available json.status.availableReplicas == 1
    errors: *applied
    ask:
      - id: replicas
        prompt: What does a change to the number of replicas make?
        choices: [a new ReplicaSet, a new revision, neither]
        answer: {choice: neither}
    explanation: |
      Only a change to the pod template makes a revision, and a revision is a ReplicaSet. `replicas`
      lies outside the template, so the current ReplicaSet is simply resized.

  - id: min-ready
    title: Make a ready pod wait
    text: |
      A pod can pass its probe and crash a moment later. `minReadySeconds` makes it stay ready for a
      while before it counts. Set that to 12, and roll out `ghcr.io/acme/web:1.4.2` to see it work:

      ```sh
      kubectl patch deployment web -p '{"spec":{"minReadySeconds":12}}'
      kubectl set image deployment/web app=ghcr.io/acme/web:1.4.2
      kubectl get deployment web --watch
      ```

      Compare `READY` with `AVAILABLE` on each line. End the watch with Ctrl-C once `READY` is `1/1` again.
    hints:
      - "`minReadySeconds` belongs directly under the Deployment's `spec`. It is not a setting of the probe."
      - To see the wait again, run `kubectl rollout restart deployment/web` and start the watch.
    do:
      - run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":12}}'
      - &to-old
        run: kubectl set image deployment/web app=ghcr.io/acme/web:1.4.2
      - run: kubectl wait deployment/web --for=jsonpath='{.status.readyReplicas}'=2 --timeout=3m
      - run: kubectl get deployment web
        holds: 3s
        expect:
          assert: rows.map(r, [r.READY, r.AVAILABLE]) == [['2/1', '1']]
      - *rolled-out
    also:
      - - run: "k patch deploy web --type merge -p 'spec: {minReadySeconds: 12}'; k rollout undo deploy web --to-revision 1"
      - - run: "sed -i 's/replicas: 4/replicas: 1\\n  minReadySeconds: 12/' web.yaml; k apply -f web.yaml"
    wrong:
      - - run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":12}}'
      - - run: kubectl patch deployment web --type=json -p '[{"op":"add","path":"/spec/template/spec/containers/0/readinessProbe/initialDelaySeconds","value":12}]'
        - *to-old
      - - run: lab answer available 2
    verify:
      - goal: "`minReadySeconds` is 12"
        run: kubectl get deployment web -o json
        expect:
          assert: json.spec.minReadySeconds == 12
      - goal: One pod runs `1.4.2`, and no other is left
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert: [*old-image, *observed, *one-updated, *one-only, *one-available]
    ask:
      - id: available
        prompt: While the new pod is ready and waiting out its 12 seconds, how many pods are `AVAILABLE`?
        answer: {number: 1}
    explanation: |
      For twelve seconds two pods are ready and only the old one is available. A rollout goes by
      availability, so the old pod stays until then. A Service goes by readiness, and sends the new pod
      traffic at once.

  - id: recreate
    title: Try the other strategy
    text: |
      Switch the strategy to `Recreate`. It takes no `rollingUpdate` settings, so the patch removes
      them, and it drops the wait to save you time. Then roll out `ghcr.io/acme/web:1.5.0` to see it work:

      ```sh
      kubectl patch deployment web -p '{"spec":{"minReadySeconds":0,"strategy":{"type":"Recreate","rollingUpdate":null}}}'
      kubectl get pods -l app=web --watch &
      kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      kubectl rollout status deployment/web
      kill $!
      ```

      Follow both pods through the watch's lines.
    hints:
      - Without `"rollingUpdate":null` the server refuses the patch.
      - To see it again, or if you changed the image first, run `kubectl rollout restart deployment/web`.
    do:
      - &recreate
        run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":0,"strategy":{"type":"Recreate","rollingUpdate":null}}}'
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
    also:
      - - run: k patch deploy web --type json -p '[{"op":"replace","path":"/spec/strategy","value":{"type":"Recreate"}}]'
        - run: k rollout undo deploy web
      - - run: "sed 's/1.4.2/1.5.0/; s/replicas: 4/strategy: {type: Recreate}/' web.yaml | k replace -f -"
    wrong:
      - - run: kubectl patch deployment web --type=merge -p '{"spec":{"strategy":{"type":"Recreate"}}}'
        - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
      - - *recreate
      - - run: kubectl patch deployment web -p '{"spec":{"minReadySeconds":0}}'
        - run: kubectl set image deployment/web app=ghcr.io/acme/web:1.5.0
        - *rolled-out
        - *recreate
      - - run: lab answer fewest one
    verify:
      - goal: The strategy is `Recreate`
        run: kubectl get deployment web -o json
        expect:
          assert: json.spec.strategy.type == 'Recreate'
      - goal: One pod runs `1.5.0`, and no other is left
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert: [*new-image, *observed, *one-updated, *one-only, *one-available]
      # As it resizes a ReplicaSet, the controller notes there how many pods the strategy allows.
      - goal: The last rollout began after the change of strategy, and so allowed no second pod
        run: >-
          kubectl get rs -l app=web
          -o custom-columns='DESIRED:.spec.replicas,ALLOWED:.metadata.annotations.deployment\.kubernetes\.io/max-replicas'
        expect:
          assert: rows.exists(r, r.DESIRED == '1' && r.ALLOWED == '1')
    ask:
      - id: fewest
        prompt: At the worst moment of a rollout under `Recreate`, how many pods are running?
        answer: {number: 0}
    explanation: |
      `Recreate` waits until every old pod has stopped before it makes a new one. The app is down in
      between, and in return two versions never run at once, which matters if they cannot share their data.

  - id: selector
    title: Try to change the selector
    text: |
      The selector is how a Deployment finds its ReplicaSets and pods. Try to change it:

      ```sh
      kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}}}}'
      ```

      The server has two objections. Answer one of them by changing the template's labels as well, and
      see what is left:

      ```sh
      kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}},"template":{"metadata":{"labels":{"app":"site"}}}}}'
      ```

      Both are meant to fail, and the Deployment is to stay as it is. Do not use `kubectl edit` here: it
      shows the objections inside the editor, where they cannot be checked.
    hints:
      - Both refusals are part of the step, so send both changes.
      - In the second, the selector and the template's labels must have the same new value.
    do:
      - goal: A change to the selector alone has been refused
        run: &selector-alone kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}}}}'
        expect:
          exit: 1
          stderr: {contains: ['`selector` does not match template `labels`', field is immutable]}
      - goal: A change to the selector and the template's labels together has been refused
        run: kubectl patch deployment web -p '{"spec":{"selector":{"matchLabels":{"app":"site"}},"template":{"metadata":{"labels":{"app":"site"}}}}}'
        expect:
          exit: 1
          stderr:
            matches: 'spec\.selector: .*field is immutable'
            lacks: does not match template
    also:
      - - run: "sed '0,/app: web/s//app: shop/' web.yaml | k apply -f -"
        - run: "sed 's/app: web/app: shop/' web.yaml | k apply -f -"
      - - run: k get deploy web -o json | jq '.spec.selector.matchLabels.app = "x"' >new.json; k replace -f new.json
        - run: jq '.spec.template.metadata.labels.app = "x"' new.json | k replace -f -
    wrong:
      - - run: *selector-alone
      - - run: kubectl patch deployment web -p '{"spec":{"template":{"metadata":{"labels":{"app":"site"}}}}}'
        - run: "sed 's/app: web/app: site/' web.yaml | kubectl replace --force -f -"
    verify:
      - goal: "`web` still has the selector `app: web`"
        run: kubectl get deployment web -o json
        invariant: true
        expect:
          assert: json.spec.selector.matchLabels.app == 'web'
    explanation: |
      A selector must match the template's labels, and it is immutable. A new one would orphan the
      ReplicaSets and pods that the old one finds. To change it, make another Deployment and delete this one.

teardown:
  - run: kubectl delete deployment web
  - run: rm -f web.yaml totals.log versions.log
