format: 1
id: pause-resume
title: Several changes, one rollout
text: |
  A ReplicaSet keeps a number of pods alive and does nothing about their version. A Deployment
  adds that, and starts a rollout for every change to its template, unless you tell it to wait.

  If you change the pod template more often than a step asks, your revision numbers will be
  higher than the ones given here. `kubectl rollout history` tells you which to use.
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

      Apply it, change its image, and compare the ReplicaSet with its pods:

      ```sh
      kubectl apply -f bare.yaml
      kubectl set image rs/bare web-container=nginx:1.25
      kubectl get rs bare -o wide
      kubectl get pods -l app=bare -o custom-columns='NAME:.metadata.name,IMAGE:.spec.containers[0].image'
      ```
    hints:
      - Create the ReplicaSet with `nginx:1.24` first, so that its pods are made from that template.
    do:
      - write: bare.yaml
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
      - run: kubectl wait rs/bare --for=jsonpath='{.status.replicas}'=3 --timeout=2m
      - run: kubectl set image rs/bare web-container=nginx:1.25
    verify:
      # The controller has seen the change once observedGeneration has caught up.
      - run: kubectl get rs bare -o json
        within: 30s
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.25'
            - json.status.observedGeneration == json.metadata.generation
      - run: kubectl get pods -l app=bare -o custom-columns='NAME:.metadata.name,IMAGE:.spec.containers[0].image'
        holds: 3s
        expect:
          assert: rows.map(r, r.IMAGE) == ['nginx:1.24', 'nginx:1.24', 'nginx:1.24']

  - id: by-hand
    title: Upgrade one pod by hand
    text: |
      A ReplicaSet reads its template only when it has to make a pod. Delete one of the three with
      `kubectl delete pod NAME`, and list their images again.

      That is all the upgrade that a ReplicaSet offers: one pod at a time, by you, with no way back.
    hints:
      - "`kubectl get pods -l app=bare` gives the names. Leave at least one old pod."
    do:
      - run: kubectl delete --wait=false "$(kubectl get pods -l app=bare -o name | head -1)"
    verify:
      - run: kubectl get pods -l app=bare -o custom-columns='NAME:.metadata.name,IMAGE:.spec.containers[0].image'
        within: 30s
        expect:
          assert:
            - rows.exists(r, r.IMAGE == 'nginx:1.25')
            - rows.exists(r, r.IMAGE == 'nginx:1.24')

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

      Older guides add `--record` to each change. See what kubectl says to that, and what it does:

      ```sh
      kubectl apply -f web-deployment.yaml --record
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```
    erratum: >-
      The text uses `--record` without comment. It still stores the command, but it is deprecated
      and kubectl warns of that on every use.
    hints:
      - The warning is expected. Keep the flag.
    do:
      - run: kubectl delete rs bare
      - write: web-deployment.yaml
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
        expect:
          stdout: {contains: deployment.apps/my-web-deploy}
          stderr: &deprecated
            contains: Flag --record has been deprecated
      - &rolled-out
        run: kubectl rollout status deployment/my-web-deploy
        solution_only: true
        expect:
          stdout: {contains: deployment "my-web-deploy" successfully rolled out}
    verify:
      - run: kubectl get deployment my-web-deploy -o json
        within: 1m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.24'
            - json.status.availableReplicas == 4
            - json.metadata.annotations['kubernetes.io/change-cause'].contains('--record=true')
    errors: &record [--record has been deprecated]
    ask:
      - id: stored
        prompt: Where did `--record` store your command, and how would you write there without the flag?

  - id: upgrade
    title: One change, one revision
    text: |
      This time a new image replaces the pods without your help:

      ```sh
      kubectl set image deployment/my-web-deploy web-container=nginx:1.25 --record
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```
    hints:
      - The container is named `web-container`.
    do:
      - run: kubectl set image deployment/my-web-deploy web-container=nginx:1.25 --record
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
    verify:
      - run: kubectl get rs -l app=web-app -o wide
        within: 2m
        expect:
          assert:
            - rows.exists(r, r.IMAGES == 'nginx:1.25' && r.READY == '4')
            - rows.exists(r, r.IMAGES == 'nginx:1.24' && r.DESIRED == '0')
    errors: *record

  - id: pause
    title: Pause, then change two things
    text: |
      Two changes would be two rollouts. Pause first, make both, and look for a new ReplicaSet:

      ```sh
      kubectl rollout pause deployment/my-web-deploy
      kubectl set image deployment/my-web-deploy web-container=nginx:1.26
      kubectl set resources deployment/my-web-deploy -c=web-container --limits=cpu=200m,memory=512Mi
      kubectl get rs -l app=web-app -o wide
      ```

      Leave it paused.
    hints:
      - The pause has to come before the changes.
    do:
      - run: kubectl rollout pause deployment/my-web-deploy
      - run: kubectl set image deployment/my-web-deploy web-container=nginx:1.26
      - run: kubectl set resources deployment/my-web-deploy -c=web-container --limits=cpu=200m,memory=512Mi
    verify:
      - run: kubectl get deployment my-web-deploy -o json
        within: 30s
        expect:
          assert:
            - json.spec.paused
            - json.spec.template.spec.containers[0].image == 'nginx:1.26'
            - "json.spec.template.spec.containers[0].resources.limits == {'cpu': '200m', 'memory': '512Mi'}"
            - json.status.observedGeneration == json.metadata.generation
      - run: kubectl get rs -l app=web-app -o wide
        invariant: true
        expect:
          assert: rows.filter(r, r.DESIRED != '0').map(r, [r.IMAGES, r.READY]) == [['nginx:1.25', '4']]

  - id: resume
    title: Resume, and get one revision
    text: |
      Let both changes go out together:

      ```sh
      kubectl rollout resume deployment/my-web-deploy
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```

      Count the new revisions, and read the cause of the last one with care.
    erratum: >-
      The text's history still has two revisions at this point. There are three, and the third
      repeats the second's cause, naming nginx:1.25, because its changes were not recorded.
    hints:
      - A cause is an annotation on the Deployment, and stays there until something replaces it.
    do:
      - run: kubectl rollout resume deployment/my-web-deploy
      - *rolled-out
      - run: kubectl rollout history deployment/my-web-deploy
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.REVISION) == ['1', '2', '3']
            - rows[2]['CHANGE-CAUSE'] == rows[1]['CHANGE-CAUSE']
    verify:
      - run: kubectl get rs -l app=web-app -o custom-columns='IMAGE:.spec.template.spec.containers[0].image,CPU:.spec.template.spec.containers[0].resources.limits.cpu,READY:.status.readyReplicas'
        within: 2m
        expect:
          assert: rows.filter(r, r.READY != '<none>').map(r, [r.IMAGE, r.CPU, r.READY]) == [['nginx:1.26', '200m', '4']]
    # A limit is also a request, and on a small node a new pod may wait for an old one to go.
    errors: ['Insufficient (cpu|memory)']
    ask:
      - id: revisions
        prompt: How many revisions did the two paused changes add?
        answer: {matches: '(?i)^\W*(1|one)\b'}

  - id: undo
    title: Go back to revision 1
    text: |
      Return to where you began, and see what happens to the limits as well as the image:

      ```sh
      kubectl rollout undo deployment/my-web-deploy --to-revision=1
      kubectl rollout status deployment/my-web-deploy
      kubectl rollout history deployment/my-web-deploy
      ```
    erratum: >-
      The text has this undo replace nginx:1.25. By now the pods run nginx:1.26.
    hints:
      - You want the revision that has `nginx:1.24`. A plain undo would go back only one.
    do:
      - run: kubectl rollout undo deployment/my-web-deploy --to-revision=1
        expect:
          stdout: {equals: deployment.apps/my-web-deploy rolled back}
      - *rolled-out
      - run: kubectl rollout history deployment/my-web-deploy
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.REVISION) == ['2', '3', '4']
            - rows[2]['CHANGE-CAUSE'].startsWith('kubectl apply')
    verify:
      - run: kubectl get deployment my-web-deploy -o json
        within: 2m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.24'
            - "!has(json.spec.template.spec.containers[0].resources.limits)"
            - json.status.updatedReplicas == 4
            - json.status.availableReplicas == 4
    errors: ["was previously managed with 'kubectl apply'"]

teardown:
  - run: kubectl delete deployment my-web-deploy
  - run: rm -f bare.yaml web-deployment.yaml
