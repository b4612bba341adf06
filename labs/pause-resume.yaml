format: 1
id: pause-resume
title: Several changes, one rollout
level: beginner
minutes: 25
text: |
  You will upgrade an app twice: under a bare ReplicaSet, and under a Deployment. A Deployment
  starts a rollout for every change to its template, unless you tell it to wait.

  Work in the `default` namespace. Any other command that has the same result is as good as the
  one shown. If you change the pod template more often than a step asks, your revision numbers will
  be higher than the ones given here. `kubectl rollout history` tells you which to use.
images: [nginx:1.24, nginx:1.25, nginx:1.26]

steps:
  - id: bare
    title: Change the template of a bare ReplicaSet
    text: |
      Save this as `bare.yaml`:

      ```yaml
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata:
        name: bare
        labels:
          app: bare
      spec:
        replicas: 3
        selector:
          matchLabels:
            app: bare
        template:
          metadata:
            labels:
              app: bare
          spec:
            containers:
            - name: web-container
              image: nginx:1.24
      ```

      Apply it. Once it has its pods, change its image to `nginx:1.25`, and compare the ReplicaSet
      with its pods. Do not delete any of them yet.

      ```sh
      kubectl apply -f bare.yaml
      kubectl get pods -l app=bare
      kubectl set image rs/bare web-container=nginx:1.25
      kubectl get rs bare -o wide
      kubectl get pods -l app=bare -o custom-columns='NAME:.metadata.name,IMAGE:.spec.containers[0].image'
      ```
    hints:
      - The ReplicaSet has to start with `nginx:1.24`. To begin again, `kubectl delete rs bare`.
      - The container is named `web-container`, which is the word before the `=`.
    do:
      - &bare
        write: bare.yaml
        content: |
          apiVersion: apps/v1
          kind: ReplicaSet
          metadata:
            name: bare
            labels:
              app: bare
          spec:
            replicas: 3
            selector:
              matchLabels:
                app: bare
            template:
              metadata:
                labels:
                  app: bare
              spec:
                containers:
                - name: web-container
                  image: nginx:1.24
      - run: kubectl apply -f bare.yaml
      - &has-pods
        run: kubectl wait rs/bare --for=jsonpath='{.status.replicas}'=3 --timeout=2m
      - run: kubectl set image rs/bare web-container=nginx:1.25
    also:
      - - *bare
        - run: k create -f bare.yaml
        - *has-pods
        - run: k edit rs bare
          tty: true
          send: [{wait: "apiVersion:", type: ":%s/nginx:1.24/nginx:1.25/\r:wq\r"}]
      - - *bare
        - run: k apply -f bare.yaml
        - *has-pods
        - run: sed -i s/1.24/1.25/ bare.yaml; k apply -f bare.yaml
      - - run: lab answer upgraded none of them
    wrong:
      - - *bare
        - run: sed s/1.24/1.25/ bare.yaml | kubectl apply -f -
      - - *bare
        - run: kubectl apply -f bare.yaml; kubectl set image rs/bare nginx=nginx:1.25
      - - run: lab answer upgraded all 3
    verify:
      - goal: The template of the ReplicaSet `bare` has `nginx:1.25`
        run: kubectl get rs bare -o json
        expect:
          assert: json.spec.template.spec.containers[0].image == 'nginx:1.25'
      - goal: It made its three pods before that change, and you have left them alone
        run: &bare-pods >-
          kubectl get pods -l app=bare
          -o custom-columns='NAME:.metadata.name,IMAGE:.spec.containers[0].image,DELETED:.metadata.deletionTimestamp'
        within: 30s
        expect:
          assert: rows.filter(r, r.DELETED == '<none>').map(r, r.IMAGE) == ['nginx:1.24', 'nginx:1.24', 'nginx:1.24']
    ask:
      - id: upgraded
        prompt: After the change, how many of the pods run `nginx:1.25`?
        answer: {number: 0}
    explanation: |
      A ReplicaSet counts the pods that match its selector, and makes or deletes some if the count is
      off. It never compares them with its template, so a new image changes nothing that is running.

  - id: by-hand
    title: Upgrade one pod by hand
    text: |
      A ReplicaSet reads its template only when it has to make a pod. Delete one of the three with
      `kubectl delete pod NAME`, and list their images again.

      End with three pods, of which at least one has the new image and at least one the old.
    hints:
      - "`kubectl get pods -l app=bare` gives the names."
      - >-
        If no old pod is left, set the image to `nginx:1.24`, delete one pod, and set it to
        `nginx:1.25` again.
    do:
      - run: kubectl delete --wait=false "$(kubectl get pods -l app=bare -o name | head -1)"
    also:
      - - run: k scale rs bare --replicas=2; k wait rs/bare --for=jsonpath='{.status.replicas}'=2
        - run: k scale rs bare --replicas=3
      - - run: k get po -o name | tail -1 | xargs kubectl delete --force
    wrong:
      - - run: kubectl delete pods -l app=bare --wait=false
      - - run: kubectl scale rs bare --replicas=4
    verify:
      - goal: "`bare` has three pods, with both `nginx:1.24` and `nginx:1.25` among them"
        run: *bare-pods
        within: 30s
        expect:
          assert:
            - size(rows.filter(r, r.DELETED == '<none>')) == 3
            - rows.exists(r, r.DELETED == '<none>' && r.IMAGE == 'nginx:1.25')
            - rows.exists(r, r.DELETED == '<none>' && r.IMAGE == 'nginx:1.24')
    explanation: |
      The replacement was made from the template as it is now. That is all the upgrade that a
      ReplicaSet offers: one pod at a time, by you, with no record of what ran before.

  - id: record
    title: Create a Deployment with --record
    text: |
      Remove the ReplicaSet with `kubectl delete rs bare`, and save this as `web-deployment.yaml`:

      ```yaml
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: my-web-deploy
      spec:
        replicas: 4
        revisionHistoryLimit: 10
        selector:
          matchLabels:
            app: web-app
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 1
            maxUnavailable: 1
        template:
          metadata:
            labels:
              app: web-app
          spec:
            containers:
            - name: web-container
              image: nginx:1.24
      ```

      Older guides add `--record` to each change. Create the Deployment with it, and see what
      kubectl says to that, and what it does:

      ```sh
      kubectl apply -f web-deployment.yaml --record
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```

      Then look for your command in `kubectl get deployment my-web-deploy -o yaml`.
    erratum: >-
      The text uses `--record` without comment. It still stores the command, but it is deprecated
      and kubectl warns of that on every use.
    hints:
      - The warning is expected. If you left `--record` out, apply the file again with it.
      - In the YAML, search for `change-cause`, and see which key it stands under.
    do:
      - run: kubectl delete rs bare
      - &manifest
        write: web-deployment.yaml
        content: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: my-web-deploy
          spec:
            replicas: 4
            revisionHistoryLimit: 10
            selector:
              matchLabels:
                app: web-app
            strategy:
              type: RollingUpdate
              rollingUpdate:
                maxSurge: 1
                maxUnavailable: 1
            template:
              metadata:
                labels:
                  app: web-app
              spec:
                containers:
                - name: web-container
                  image: nginx:1.24
      - run: kubectl apply -f web-deployment.yaml --record
        solution_only: true
        expect:
          stdout: {contains: deployment.apps/my-web-deploy}
          stderr: &deprecated
            contains: Flag --record has been deprecated
      - &rolled-out
        run: kubectl rollout status deployment/my-web-deploy
        solution_only: true
        expect:
          stdout: {contains: deployment "my-web-deploy" successfully rolled out}
    also:
      - - run: k delete -f bare.yaml
        - *manifest
        - run: k create -f web-deployment.yaml --record=true
      # Forgets the flag at first.
      - - run: k delete replicasets -l app=bare
        - *manifest
        - run: k apply -f web-deployment.yaml; k apply --record -f - <web-deployment.yaml
      - - run: lab answer stored in an annotation
    wrong:
      - - run: kubectl delete rs bare
        - *manifest
        - run: kubectl apply -f web-deployment.yaml
      - - run: kubectl scale rs bare --replicas=0
        - *manifest
        - run: kubectl apply -f web-deployment.yaml --record
    verify:
      - goal: The ReplicaSet `bare` is gone
        run: kubectl get rs bare --ignore-not-found -o name
        expect:
          stdout: {equals: ""}
      - goal: "`my-web-deploy` has the manifest's selector, container name and image, and four available pods"
        run: kubectl get deployment my-web-deploy -o json
        within: 2m
        expect:
          assert:
            - json.spec.selector.matchLabels.app == 'web-app'
            - json.spec.template.spec.containers[0].name == 'web-container'
            - &first-image json.spec.template.spec.containers[0].image == 'nginx:1.24'
            - json.spec.replicas == 4
            - &available json.status.availableReplicas == 4
      - goal: Its history shows a command with `--record`
        run: kubectl rollout history deployment/my-web-deploy
        within: 10s
        expect:
          stdout: {contains: --record}
    errors: &record [--record has been deprecated]
    ask:
      - id: stored
        prompt: What does the Deployment keep your command in?
        choices: [label, annotation, event, status condition]
        answer: {choice: annotation}
    explanation: |
      `--record` writes the command line to the annotation `kubernetes.io/change-cause`, which the
      controller copies to the newest ReplicaSet. The flag is deprecated, and `kubectl annotate` can
      put any words that you like there.

  - id: upgrade
    title: One change, one revision
    text: |
      Move the Deployment to `nginx:1.25`. This time the pods are replaced without your help:

      ```sh
      kubectl set image deployment/my-web-deploy web-container=nginx:1.25 --record
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      kubectl get rs -l app=web-app -o wide
      ```

      From here on, `--record` is up to you.
    hints:
      - The container is named `web-container`, which is the word before the `=`.
      - Change the Deployment, and not its ReplicaSet or its pods.
    do:
      - run: kubectl set image deployment/my-web-deploy web-container=nginx:1.25 --record
        solution_only: true
        expect:
          stdout: {equals: deployment.apps/my-web-deploy image updated}
          stderr: *deprecated
      - *rolled-out
      - run: kubectl rollout history deployment/my-web-deploy
        solution_only: true
        expect:
          assert: >-
            rows.map(r, [r.REVISION, r['CHANGE-CAUSE']]) == [
              ['1', 'kubectl apply --filename=web-deployment.yaml --record=true'],
              ['2', 'kubectl set image deployment/my-web-deploy web-container=nginx:1.25 --record=true']]
      - run: kubectl get rs -l app=web-app -o wide
        solution_only: true
        expect:
          assert: rows.exists(r, r.IMAGES == 'nginx:1.24' && r.DESIRED == '0')
    also:
      - - run: sed -i s/1.24/1.25/ web-deployment.yaml; k apply -f web-deployment.yaml
      - - run: kubectl config set-context --current --namespace=kube-system
        - run: KUBE_EDITOR='sed -i s/nginx:1.24/nginx:1.25/' k -n default edit deploy my-web-deploy --record
    wrong:
      - - run: kubectl set image deployment/my-web-deploy nginx=nginx:1.25 --record
      - - run: kubectl set image deployment/my-web-deploy web-container=nginx:1.26 --record
      - - run: lab answer old deleted
    verify:
      - goal: Four pods of `my-web-deploy` run `nginx:1.25`, and no other is left
        run: kubectl get deployment my-web-deploy -o json
        within: 2m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.25'
            - &observed json.status.observedGeneration == json.metadata.generation
            - &updated json.status.updatedReplicas == 4
            - &no-others json.status.replicas == 4
            - *available
    errors: *record
    ask:
      - id: old
        prompt: What happened to the ReplicaSet that had `nginx:1.24`?
        choices: [deleted, scaled to zero, given the new image]
        answer: {choice: scaled to zero}
    explanation: |
      A Deployment has one ReplicaSet for each version of its template. It grew a new one and shrank
      the old, which stays, empty, as the revision that you can go back to.

  - id: pause
    title: Pause, then change two things
    text: |
      Two changes would be two rollouts. Pause first. Then set the image to `nginx:1.26`, limit the
      container to `200m` of CPU and `512Mi` of memory, and look for a new ReplicaSet:

      ```sh
      kubectl rollout pause deployment/my-web-deploy
      kubectl set image deployment/my-web-deploy web-container=nginx:1.26
      kubectl set resources deployment/my-web-deploy -c=web-container --limits=cpu=200m,memory=512Mi
      kubectl get rs -l app=web-app -o wide
      ```

      Leave it paused.
    hints:
      - The pause has to come before both changes. If one has gone out, `lab rewind` starts the step again.
      - They are `--limits`, not `--requests`, and `512M` is less than `512Mi`.
    do:
      - &pause
        run: kubectl rollout pause deployment/my-web-deploy
      - &new-image
        run: kubectl set image deployment/my-web-deploy web-container=nginx:1.26
      - run: kubectl set resources deployment/my-web-deploy -c=web-container --limits=cpu=200m,memory=512Mi
    also:
      - - run: k patch deploy my-web-deploy -p '{"spec":{"paused":true}}'
        - run: k set resources deploy my-web-deploy --limits cpu=0.2,memory=536870912
        - run: k set image deploy my-web-deploy '*=nginx:1.26'
      - - run: sed -i s/1.24/1.26/ web-deployment.yaml
        - run: "printf '%s\\n' '        resources: {limits: {cpu: 200m, memory: 0.5Gi}}' '  paused: true' >>web-deployment.yaml"
        - run: k apply -f web-deployment.yaml
    wrong:
      - - run: kubectl set resources deployment/my-web-deploy --limits=cpu=200m,memory=512Mi
        - *pause
        - *new-image
      - - run: kubectl rollout pause deployment/my-web-deploy
        - *new-image
        - run: kubectl set resources deployment/my-web-deploy --requests=cpu=200m,memory=512Mi
    verify:
      - goal: "`my-web-deploy` is paused"
        run: kubectl get deployment my-web-deploy -o json
        expect:
          assert: json.spec.paused
      - goal: Its template has `nginx:1.26` and both limits
        run: kubectl get deployment my-web-deploy -o json
        expect:
          assert:
            - &third-image json.spec.template.spec.containers[0].image == 'nginx:1.26'
            - &cpu quantity(json.spec.template.spec.containers[0].resources.limits.cpu) == quantity('200m')
            - &memory quantity(json.spec.template.spec.containers[0].resources.limits.memory) == quantity('512Mi')
      - goal: Neither change went out before the pause
        run: >-
          kubectl get rs -l app=web-app
          -o custom-columns='DESIRED:.spec.replicas,IMAGE:..containers[0].image,LIMITS:..containers[0].resources.limits'
        invariant: true
        expect:
          assert: rows.filter(r, r.DESIRED != '0').map(r, [r.IMAGE, r.LIMITS]) == [['nginx:1.25', '<none>']]
    explanation: |
      While `.spec.paused` is true the controller makes no ReplicaSet for a changed template. The
      Deployment says `nginx:1.26` and every pod still runs `nginx:1.25`. Scaling would still work,
      and `kubectl rollout undo` would be refused.

  - id: resume
    title: Resume, and count the revisions
    text: |
      Let both changes go out, with a look at the history on either side:

      ```sh
      kubectl rollout history deployment/my-web-deploy
      kubectl rollout resume deployment/my-web-deploy
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```

      Read the cause of the last revision with care.
    erratum: >-
      The text's history still has two revisions at this point. There are three, and the third
      repeats the second's cause, naming nginx:1.25, because its changes were not recorded.
    hints:
      - If `rollout status` waits and nothing moves, the Deployment is still paused.
      - The question is how many lines the history gained, and not how many it has.
    do:
      - run: kubectl rollout resume deployment/my-web-deploy
      - *rolled-out
      - run: kubectl rollout history deployment/my-web-deploy
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.REVISION) == ['1', '2', '3']
            - rows[2]['CHANGE-CAUSE'] == rows[1]['CHANGE-CAUSE']
    also:
      - - run: k patch deploy my-web-deploy -p '{"spec":{"paused":false}}'
      - - run: KUBE_EDITOR='sed -i /^..paused:/d' k edit deploy/my-web-deploy
      - - run: lab answer revisions just one
      - - run: lab answer revisions only 1
      - - run: lab answer revisions a single revision
    wrong:
      - - run: kubectl rollout restart deployment/my-web-deploy
      - - run: kubectl rollout resume deployment/my-web-deploy; kubectl rollout undo deployment/my-web-deploy
      - - run: lab answer revisions one each
      - - run: lab answer revisions 1 per change, so 2
    verify:
      - goal: "`my-web-deploy` is no longer paused"
        run: kubectl get deployment my-web-deploy -o json
        expect:
          assert: "!json.spec.?paused.orValue(false)"
      - goal: Four pods run `nginx:1.26` with the limits, and no other is left
        run: kubectl get deployment my-web-deploy -o json
        within: 2m
        expect:
          assert: [*third-image, *cpu, *memory, *observed, *updated, *no-others, *available]
    # A limit is also a request, and on a small node a new pod may wait for an old one to go.
    errors: ['Insufficient (cpu|memory)']
    ask:
      - id: revisions
        prompt: How many revisions did the history gain, in all, when you resumed?
        answer: {number: 1}
    explanation: |
      The controller sees only the template as it is on resuming, so two changes make one ReplicaSet
      and one rollout. Unless you recorded them, that revision shows an earlier command as its cause:
      the annotation stays on the Deployment until something replaces it.

  - id: undo
    title: Go back to revision 1
    text: |
      Return to the template that you began with, `nginx:1.24` with no limits, and see what that
      does to the history:

      ```sh
      kubectl rollout undo deployment/my-web-deploy --to-revision=1
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```
    erratum: >-
      The text has this undo replace nginx:1.25. By now the pods run nginx:1.26.
    hints:
      - A plain undo goes back only one revision. `kubectl rollout history --revision=N` shows what each one holds.
      - Setting the old image leaves the limits in place.
    do:
      - run: kubectl rollout undo deployment/my-web-deploy --to-revision=1
        solution_only: true
        expect:
          stdout: {equals: deployment.apps/my-web-deploy rolled back}
      - *rolled-out
      - run: kubectl rollout history deployment/my-web-deploy
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.REVISION) == ['2', '3', '4']
            - rows[2]['CHANGE-CAUSE'].startsWith('kubectl apply')
    also:
      - - run: k replace -f web-deployment.yaml
      - - run: k rollout undo deploy my-web-deploy; k set image deploy my-web-deploy web-container=nginx:1.24
    wrong:
      - - run: kubectl rollout undo deployment/my-web-deploy
      - - run: kubectl set image deployment/my-web-deploy web-container=nginx:1.24
    verify:
      - goal: The template has `nginx:1.24` and no limits (a limit of 0 counts as none)
        run: kubectl get deployment my-web-deploy -o json
        expect:
          assert:
            - *first-image
            - json.spec.template.spec.containers[0].resources.?limits.?cpu.orValue('0') == '0'
            - json.spec.template.spec.containers[0].resources.?limits.?memory.orValue('0') == '0'
      - goal: Four pods run that template, and no other is left
        run: kubectl get deployment my-web-deploy -o json
        within: 2m
        expect:
          assert: [*first-image, *observed, *updated, *no-others, *available]
    errors: ["was previously managed with 'kubectl apply'"]
    explanation: |
      An undo puts a whole pod template back, so the limits went with the image. The first ReplicaSet
      is used again under the next number, and revision 1 leaves the history.

teardown:
  - run: kubectl delete deployment my-web-deploy
  - run: rm -f bare.yaml web-deployment.yaml
