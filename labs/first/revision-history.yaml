format: 1
id: revision-history
title: Where a Deployment keeps its history
text: |
  A Deployment has no list of revisions inside it. Its history is the ReplicaSets that it owns,
  each with a number and perhaps a reason. You will make three of them, one of which never works,
  and watch the numbers move as you go back.

  If you change the pod template more often than a step asks, your revision numbers will be
  higher than the ones given here. `kubectl rollout history` tells you which to use.
images: [nginx:1.14.2, nginx:1.16.1]

steps:
  - id: create
    title: Create a Deployment
    text: |
      Save this as `web-server.yaml`:

      ```yaml
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: web-server
        labels:
          app: webapp
      spec:
        replicas: 3
        selector:
          matchLabels:
            app: webapp
        template:
          metadata:
            labels:
              app: webapp
          spec:
            containers:
            - name: nginx
              image: nginx:1.14.2
              ports:
              - containerPort: 80
      ```

      Create it, and wait until `READY`, `UP-TO-DATE` and `AVAILABLE` have all reached three:

      ```sh
      kubectl create -f web-server.yaml
      kubectl get deploy
      ```

      Then look through `kubectl get deploy web-server -o yaml` for the fields that the server
      filled in.
    hints:
      - "`kubectl rollout status deployment/web-server` returns when all three pods are available."
    do:
      - write: web-server.yaml
        content: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: web-server
            labels:
              app: webapp
          spec:
            replicas: 3
            selector:
              matchLabels:
                app: webapp
            template:
              metadata:
                labels:
                  app: webapp
              spec:
                containers:
                - name: nginx
                  image: nginx:1.14.2
                  ports:
                  - containerPort: 80
      - run: kubectl create -f web-server.yaml
        solution_only: true
        expect:
          stdout: {equals: deployment.apps/web-server created}
      - &rolled-out
        run: kubectl rollout status deployment/web-server
      - run: kubectl get deploy
        solution_only: true
        expect:
          assert: rows.map(r, [r.NAME, r.READY, r['UP-TO-DATE'], r.AVAILABLE]) == [['web-server', '3/3', '3', '3']]
    verify:
      - run: kubectl get deployment web-server -o json
        within: 1m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.14.2'
            - json.status.availableReplicas == 3
            - json.spec.strategy.type == 'RollingUpdate'
            - json.spec.progressDeadlineSeconds == 600
            - json.spec.revisionHistoryLimit == 10
            - json.spec.?minReadySeconds.orValue(0) == 0
    ask:
      - id: limit
        prompt: How many old ReplicaSets will this Deployment keep?
        answer: {matches: '(?i)^\W*(10|ten)\b'}

  - id: owners
    title: Follow the owner references
    text: |
      You made one object, and there are now five. Find `ownerReferences` in the metadata of the
      ReplicaSet and of its pods:

      ```sh
      kubectl get rs --selector=app=webapp -o yaml
      kubectl get pods --selector=app=webapp -o yaml
      ```
    hints:
      - Pipe each command into `grep -A6 ownerReferences`.
    do:
      - run: kubectl get rs --selector=app=webapp -o yaml
        expect:
          stdout:
            matches: 'blockOwnerDeletion\W+true\W+controller\W+true\W+kind\W+Deployment\W+name\W+web-server\W+uid'
      - run: kubectl get pods --selector=app=webapp -o yaml
        expect:
          stdout:
            matches: 'controller\W+true\W+kind\W+ReplicaSet\W+name\W+web-server-\w+\W+uid'
      # A name could be reused, so the chain is proved by uid.
      - run: kubectl get deploy,rs,pods --selector=app=webapp -o custom-columns='KIND:.kind,UID:.metadata.uid,OWNER:.metadata.ownerReferences[*].uid'
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.KIND) == ['Deployment', 'ReplicaSet', 'Pod', 'Pod', 'Pod']
            - rows[1].OWNER == rows[0].UID
            - rows.filter(r, r.KIND == 'Pod').all(pod, pod.OWNER == rows[1].UID)
    ask:
      - id: owner
        prompt: What kind of object owns the pods?
        answer: {matches: '(?i)\b(replica ?sets?|rs)\b'}

  - id: update
    title: Read a rolling update in its events
    text: |
      Change the image, let the rollout finish, and read the events at the end of the description:

      ```sh
      kubectl set image deployment/web-server nginx=nginx:1.16.1
      kubectl rollout status deployment/web-server
      kubectl describe deploy web-server
      kubectl get rs --selector=app=webapp
      ```

      The controller never touches a pod. All it does is resize two ReplicaSets in turn.
    erratum: >-
      The text's events end in "to 1" and so on. They now give both sizes, as in "from 0 to 1".
    hints:
      - The container is named `nginx`, which is the word before the `=`.
      - Describe the Deployment after the rollout, when it has the events to show.
    do:
      - run: kubectl set image deployment/web-server nginx=nginx:1.16.1
      - *rolled-out
      - run: kubectl describe deploy web-server
        expect:
          stdout:
            matches: 'ScalingReplicaSet .* deployment-controller .*Scaled down replica set web-server-'
      - run: kubectl get rs --selector=app=webapp
        solution_only: true
        capture:
          old: '(?m)^(web-server-\w+) +0 +0 +0 '
          new: '(?m)^(web-server-\w+) +3 +3 +3 '
        expect:
          assert: size(rows) == 2
      - run: kubectl get events --field-selector involvedObject.name=web-server,reason=ScalingReplicaSet -o custom-columns=MESSAGE:.message --no-headers
        within: 30s
        expect:
          assert: >-
            stdout.replace(vars.old, 'OLD').replace(vars.new, 'NEW').split('\n') == [
              'Scaled up replica set OLD from 0 to 3',
              'Scaled up replica set NEW from 0 to 1',
              'Scaled down replica set OLD from 3 to 2',
              'Scaled up replica set NEW from 1 to 2',
              'Scaled down replica set OLD from 2 to 1',
              'Scaled up replica set NEW from 2 to 3',
              'Scaled down replica set OLD from 1 to 0']
    verify:
      - run: kubectl get rs --selector=app=webapp -o wide
        within: 1m
        expect:
          assert:
            - rows.exists(r, r.IMAGES == 'nginx:1.16.1' && r.READY == '3')
            - rows.exists(r, r.IMAGES == 'nginx:1.14.2' && r.DESIRED == '0')
    ask:
      - id: most
        prompt: Add up the two sizes after each event. What is the highest total?
        answer: {matches: '(?i)^\W*(4|four)\b'}

  - id: change-cause
    title: Give each revision a reason
    text: |
      `kubectl rollout history deployments/web-server` lists two revisions, with `<none>` as the
      cause of each. That column is an annotation. Set it on the Deployment for the current
      revision, and on the old ReplicaSet, whose name you must look up, for the first:

      ```sh
      kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.16.1"
      kubectl annotate rs/OLD-NAME kubernetes.io/change-cause="web server deployment created"
      kubectl rollout history deployments/web-server
      ```
    hints:
      - "`kubectl get rs -o wide` shows which ReplicaSet has the `nginx:1.14.2` image."
      - Use the two causes word for word. Annotating again replaces a cause.
    do:
      - run: kubectl rollout history deployments/web-server
        solution_only: true
        expect:
          assert: rows.map(r, [r.REVISION, r['CHANGE-CAUSE']]) == [['1', '<none>'], ['2', '<none>']]
      - run: kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.16.1"
      - run: kubectl rollout history deployments/web-server
        within: 30s
        expect:
          assert: rows.map(r, r['CHANGE-CAUSE']) == ['<none>', 'image updated to 1.16.1']
      - run: |
          old=$(kubectl get rs --selector=app=webapp -o wide | awk '/nginx:1.14.2/ {print $1; exit}')
          kubectl annotate rs/$old kubernetes.io/change-cause="web server deployment created"
    verify:
      - run: kubectl rollout history deployments/web-server
        within: 10s
        expect:
          assert:
            - rows.exists(r, r['CHANGE-CAUSE'] == 'web server deployment created')
            - rows[size(rows) - 1]['CHANGE-CAUSE'] == 'image updated to 1.16.1'

  - id: bad-update
    title: Make an update that fails
    text: |
      Leave a dot out of the tag, and see how far the rollout gets:

      ```sh
      kubectl set image deployment/web-server nginx=nginx:1.161
      kubectl get rs --selector=app=webapp
      kubectl get pod --selector=app=webapp
      kubectl rollout history deployments/web-server
      ```

      The new revision has inherited a cause that is not true of it. Put that right:

      ```sh
      kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.161"
      ```
    hints:
      - The tag is `1.161`, which does not exist.
      - The Deployment's annotation is copied to whichever ReplicaSet is newest.
    do:
      - run: kubectl set image deployment/web-server nginx=nginx:1.161
      - run: kubectl get pod --selector=app=webapp
        within: 3m
        expect:
          assert:
            - size(rows.filter(r, r.STATUS == 'Running')) == 3
            - size(rows.filter(r, r.STATUS in ['ErrImagePull', 'ImagePullBackOff'])) == 1
      - run: kubectl rollout history deployments/web-server
        solution_only: true
        expect:
          assert:
            - rows.map(r, r.REVISION) == ['1', '2', '3']
            - rows[2]['CHANGE-CAUSE'] == 'image updated to 1.16.1'
      - run: kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.161"
    verify:
      - run: kubectl get rs --selector=app=webapp -o wide
        within: 30s
        expect:
          assert:
            - rows.exists(r, r.IMAGES == 'nginx:1.161' && r.DESIRED == '1' && r.READY == '0')
            - rows.exists(r, r.IMAGES == 'nginx:1.16.1' && r.READY == '3')
      - run: kubectl rollout history deployments/web-server
        within: 10s
        expect:
          assert: rows[size(rows) - 1]['CHANGE-CAUSE'] == 'image updated to 1.161'
    errors: &bad-tag
      - 'nginx:1\.161'
      - 'ErrImagePull|ImagePullBackOff'

  - id: undo
    title: Undo, and lose a number
    text: |
      Go back one revision, and compare the history with what it was:

      ```sh
      kubectl rollout undo deployment/web-server
      kubectl rollout history deployments/web-server
      ```
    hints:
      - No ReplicaSet was made or removed. One of them was given a new number.
    do:
      - run: kubectl rollout undo deployment/web-server
        expect: &rolled-back
          stdout: {equals: deployment.apps/web-server rolled back}
      - *rolled-out
      - run: kubectl rollout history deployments/web-server
        solution_only: true
        expect:
          assert: >-
            rows.map(r, [r.REVISION, r['CHANGE-CAUSE']]) == [
              ['1', 'web server deployment created'],
              ['3', 'image updated to 1.161'],
              ['4', 'image updated to 1.16.1']]
    verify:
      - run: kubectl get rs --selector=app=webapp -o wide
        within: 1m
        expect:
          assert:
            - rows.filter(r, r.DESIRED != '0').map(r, [r.IMAGES, r.READY]) == [['nginx:1.16.1', '3']]
            - rows.exists(r, r.IMAGES == 'nginx:1.161')
    errors: *bad-tag
    ask:
      - id: renumbered
        prompt: One number has left the history. What became of that revision?

  - id: to-revision
    title: Go back to a chosen revision
    text: |
      Look at the first revision before you trust it, then return to it:

      ```sh
      kubectl rollout history deployments/web-server --revision=1
      kubectl rollout undo deployment/web-server --to-revision=1
      kubectl rollout history deployments/web-server
      ```
    hints:
      - You want the revision whose cause is `web server deployment created`.
    do:
      - run: kubectl rollout history deployments/web-server --revision=1
        expect:
          stdout:
            contains: ['with revision #', 'kubernetes.io/change-cause: web server deployment created']
            matches: ['Image:\s+nginx:1\.14\.2', 'Port:\s+80/TCP', 'pod-template-hash=\w+']
      - run: kubectl rollout undo deployment/web-server --to-revision=1
        expect: *rolled-back
      - *rolled-out
      - run: kubectl rollout history deployments/web-server
        solution_only: true
        expect:
          assert: >-
            rows.map(r, [r.REVISION, r['CHANGE-CAUSE']]) == [
              ['3', 'image updated to 1.161'],
              ['4', 'image updated to 1.16.1'],
              ['5', 'web server deployment created']]
    verify:
      - run: kubectl get rs --selector=app=webapp -o wide
        within: 2m
        expect:
          assert: rows.filter(r, r.DESIRED != '0').map(r, [r.IMAGES, r.READY]) == [['nginx:1.14.2', '3']]

teardown:
  - run: kubectl delete deployment web-server
  - run: rm -f web-server.yaml
