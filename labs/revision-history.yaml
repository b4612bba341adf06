format: 1
id: revision-history
title: Where a Deployment keeps its history
level: beginner
minutes: 25
text: |
  A Deployment has no list of revisions inside it, and yet it can go back to one. You will make
  three revisions, one of which never works, find where they are kept, and watch their numbers as
  you go back.

  Work in the `default` namespace. Any other command that has the same result is as good as the
  one shown. If you change the pod template more often than a step asks, your revision numbers will
  be higher than the ones given here. `kubectl rollout history` tells you which to use.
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
      - >-
        Later steps need the label `app: webapp`, which `kubectl create deployment` would not give
        you. A selector cannot be changed, so delete a Deployment that has another.
      - "`kubectl rollout status deployment/web-server` returns when all three pods are available."
      - The field that the question is about has `History` in its name.
    do:
      - &manifest
        write: web-server.yaml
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
      - run: kubectl get deploy web-server -o json
        solution_only: true
        expect:
          assert:
            - json.spec.strategy.type == 'RollingUpdate'
            - json.spec.progressDeadlineSeconds == 600
            - json.spec.revisionHistoryLimit == 10
            - json.spec.?minReadySeconds.orValue(0) == 0
    also:
      - - run: mkdir work; cd work
        - *manifest
        - run: k apply -f .
      - - run: >-
            k create deploy web-server --image nginx:1.14.2 --replicas 3 --port 80 --dry-run=client -o yaml |
            sed 's/app: web-server/app: webapp/' | k create -f -
      - - run: lab answer limit up to 10
      - - run: "lab answer limit revisionHistoryLimit: 10"
    wrong:
      - - run: kubectl create deployment web-server --image=nginx:1.14.2 --replicas=3
      - - run: kubectl config set-context --current --namespace=kube-public
        - *manifest
        - run: kubectl create -f web-server.yaml
      - - run: lab answer limit 600
    verify:
      - goal: The Deployment `web-server` has the manifest's selector, container name, image and replicas
        run: kubectl get deployment web-server -o json
        expect:
          assert:
            - json.spec.selector.matchLabels.app == 'webapp'
            - json.spec.template.spec.containers[0].name == 'nginx'
            - &first-image json.spec.template.spec.containers[0].image == 'nginx:1.14.2'
            - json.spec.replicas == 3
      - goal: Its three pods are available
        run: kubectl get deployment web-server -o json
        within: 2m
        expect:
          assert: &available json.status.availableReplicas == 3
    ask:
      - id: limit
        prompt: At most how many old revisions will this Deployment keep?
        answer: {number: 10}
    explanation: |
      The server fills in what a manifest leaves out: a `revisionHistoryLimit` of 10, a
      `progressDeadlineSeconds` of 600, and a rolling update with 25% to spare in each direction.

  - id: owners
    title: Follow the owner references
    text: |
      You made one object, and there are now more. An object that another one made names its owner,
      in `metadata.ownerReferences`. Find the owners of these, in any way that you like:

      ```sh
      kubectl get rs --selector=app=webapp -o yaml
      kubectl get pods --selector=app=webapp -o yaml
      ```
    hints:
      - Pipe each command into `grep -A6 ownerReferences`, and read `kind`.
      - "`kubectl describe` shows the same thing as `Controlled By`."
    do:
      - run: kubectl get rs --selector=app=webapp -o yaml
        solution_only: true
        expect:
          stdout:
            matches: 'blockOwnerDeletion\W+true\W+controller\W+true\W+kind\W+Deployment\W+name\W+web-server\W+uid'
      - run: kubectl get pods --selector=app=webapp -o yaml
        solution_only: true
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
    also:
      - - run: k describe po -l app=webapp | grep 'Controlled By'; k describe rs | grep 'Controlled By'
        - run: lab answer owner a replica-set
        - run: lab answer rs-owner the deployment
      - - run: k get rs,po -o jsonpath='{range .items[*]}{.kind} owned by {.metadata.ownerReferences[0].kind}{"\n"}{end}'
        - run: lab answer owner $(k get po -o jsonpath='{.items[0].metadata.ownerReferences[0].kind}')
    wrong:
      - - run: lab answer owner Deployment, not the ReplicaSet
      - - run: lab answer rs-owner ReplicaSet
    ask:
      - id: owner
        prompt: What kind of object does each pod name as its owner?
        choices: [Deployment, Node, ReplicaSet, Service]
        answer: {choice: ReplicaSet}
      - id: rs-owner
        prompt: And what kind of object does that owner name as its own?
        choices: [Deployment, Namespace, Pod, ReplicaSet]
        answer: {choice: Deployment}
    explanation: |
      The Deployment owns a ReplicaSet, and the ReplicaSet owns the pods. The references hold a `uid`
      as well as a name, and the garbage collector follows them when you delete the Deployment.

  - id: update
    title: Read a rolling update in its events
    text: |
      Change the image to `nginx:1.16.1`, let the rollout finish, and read the events at the end of
      the description:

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
      - Each event gives one ReplicaSet's new size. Add the size that the other had at that moment.
    do:
      - run: kubectl set image deployment/web-server nginx=nginx:1.16.1
      - *rolled-out
      - run: kubectl describe deploy web-server
        solution_only: true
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
    also:
      - - run: k set image deploy web-server '*=nginx:1.16.1'; k rollout status deploy web-server
        - run: k get events | grep Scaled
      - - run: sed -i s/1.14.2/1.16.1/ web-server.yaml; k replace -f web-server.yaml
      - - run: lab answer most max 4
      - - run: lab answer most 3+1=4
    wrong:
      - - run: kubectl set image deployment/web-server web-server=nginx:1.16.1
      - - run: kubectl rollout pause deployment/web-server; kubectl set image deployment/web-server nginx=nginx:1.16.1
      - - run: lab answer most 4+3=7
    verify:
      - goal: Three pods of `web-server` run `nginx:1.16.1`, and no other is left
        run: kubectl get deployment web-server -o json
        within: 2m
        expect: &second-runs
          assert:
            - json.spec.template.spec.containers[0].image == 'nginx:1.16.1'
            - &observed json.status.observedGeneration == json.metadata.generation
            - &updated json.status.updatedReplicas == 3
            - &no-others json.status.replicas == 3
            - *available
    ask:
      - id: most
        prompt: After each event, add up the sizes of the two ReplicaSets. What is the highest total?
        answer: {number: 4}
    explanation: |
      With three replicas, `maxSurge` of 25% rounds up to one pod and `maxUnavailable` rounds down to
      none. So the total goes 4, 3, 4, 3, 4, 3: a new pod comes, and only when it is ready does an
      old one go.

  - id: change-cause
    title: Give each revision a reason
    text: |
      `kubectl rollout history deployments/web-server` gives `<none>` as the cause of each revision.
      That column is an annotation. Set it on the Deployment for the current revision, and for the
      first on the old ReplicaSet, whose name you must look up:

      ```sh
      kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.16.1"
      kubectl annotate rs/OLD-NAME kubernetes.io/change-cause="web server deployment created"
      kubectl rollout history deployments/web-server
      ```

      The wording is up to you, so long as the current revision's cause has `1.16.1` in it, and the
      first one's has `created`.
    hints:
      - "`kubectl get rs -o wide` shows which ReplicaSet has the `nginx:1.14.2` image."
      - The key is `kubernetes.io/change-cause`, with a dash. Annotating again replaces a cause.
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
      - &find-old
        run: old=$(kubectl get rs --selector=app=webapp -o wide | awk '/nginx:1.14.2/ {print $1; exit}')
      - run: kubectl annotate rs/$old kubernetes.io/change-cause="web server deployment created"
    also:
      - - run: k annotate deploy web-server kubernetes.io/change-cause='Image updated to 1.16.1'
        - *find-old
        - run: k annotate rs $old kubernetes.io/change-cause='Web server Deployment Created'
      - - run: k annotate rs --all kubernetes.io/change-cause=created
        - run: k patch deploy web-server -p '{"metadata":{"annotations":{"kubernetes.io/change-cause":"nginx 1.16.1"}}}'
    wrong:
      - - run: kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.16.1"
      - - run: kubectl annotate deployment/web-server change-cause="image updated to 1.16.1"
        - *find-old
        - run: kubectl annotate rs/$old kubernetes.io/change-cause="web server deployment created"
    verify:
      - goal: The cause of the current revision has `1.16.1` in it
        run: &causes >-
          kubectl get rs --selector=app=webapp
          -o custom-columns='DESIRED:.spec.replicas,IMAGE:..containers[0].image,CAUSE:.metadata.annotations.kubernetes\.io/change-cause'
        within: 10s
        expect:
          assert: rows.exists(r, r.DESIRED != '0' && r.CAUSE.contains('1.16.1'))
      - goal: The cause of the revision with `nginx:1.14.2` has `created` in it
        run: *causes
        expect:
          assert: rows.exists(r, r.IMAGE == 'nginx:1.14.2' && r.CAUSE.lowerAscii().contains('created'))
    explanation: |
      `kubectl rollout history` is a list of ReplicaSets, with two of their annotations: the revision
      and the cause. The controller copies the Deployment's cause to the newest ReplicaSet only, so an
      older one has to be annotated itself.

  - id: bad-update
    title: Make an update that fails
    text: |
      Leave a dot out of the tag, so that the image is `nginx:1.161`, and see how far the rollout gets:

      ```sh
      kubectl set image deployment/web-server nginx=nginx:1.161
      kubectl get rs --selector=app=webapp
      kubectl get pod --selector=app=webapp
      kubectl rollout history deployments/web-server
      ```

      The new revision takes whatever cause the Deployment has, true or not. Give it one with `1.161`
      in it, and leave the earlier revision's as it is:

      ```sh
      kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.161"
      ```
    hints:
      - The tag is `1.161`, which does not exist. The errors about pulling it are expected.
      - >-
        The Deployment's cause is copied to whichever ReplicaSet is newest. If you annotated before you
        changed the image, annotate the `nginx:1.16.1` ReplicaSet to put its cause back.
    do:
      - &bad-image
        run: kubectl set image deployment/web-server nginx=nginx:1.161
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
    also:
      - - run: KUBE_EDITOR='sed -i s/1[.]16[.]1/1.161/' k edit deploy web-server
      - - run: k set image deploy/web-server nginx=nginx:1.161 --record
    wrong:
      - - run: kubectl set image deployment/web-server nginx=nginx:1.161
      - - run: kubectl annotate deployment/web-server kubernetes.io/change-cause="image updated to 1.161"
        - *bad-image
      - - run: lab answer serving 2
    verify:
      - goal: "`web-server` asks for `nginx:1.161`"
        run: kubectl get deployment web-server -o json
        expect:
          assert: json.spec.template.spec.containers[0].image == 'nginx:1.161'
      - goal: The cause of the revision with that image has `1.161` in it
        run: *causes
        within: 20s
        expect:
          assert: rows.exists(r, r.IMAGE == 'nginx:1.161' && r.CAUSE.contains('1.161'))
      - goal: The cause of the revision with `nginx:1.16.1` does not have `1.161` in it
        run: *causes
        invariant: true
        expect:
          assert: rows.exists(r, r.IMAGE == 'nginx:1.16.1' && !r.CAUSE.contains('1.161'))
    errors: &bad-tag
      - 'nginx:1\.161'
      - 'ErrImagePull|ImagePullBackOff'
    ask:
      - id: serving
        prompt: Once the rollout has come to rest, how many pods still run `nginx:1.16.1`?
        answer: {number: 3}
    explanation: |
      One new pod is made and never gets ready, and no old pod may go before it does, so all three go
      on serving. A failed revision is still a revision, and it inherits the Deployment's cause: set
      the cause with each change, or just after it.

  - id: undo
    title: Undo, and look at the numbers
    text: |
      Go back to `nginx:1.16.1`, and compare the history with what it was:

      ```sh
      kubectl rollout history deployments/web-server
      kubectl rollout undo deployment/web-server
      kubectl rollout history deployments/web-server
      ```
    hints:
      - >-
        A plain undo goes back one revision, so a second one returns to the bad tag. `--to-revision`
        picks one by number.
      - The current revision is the last line of the history.
    do:
      - run: kubectl rollout undo deployment/web-server
        solution_only: true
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
    also:
      - - run: k set image deploy web-server nginx=nginx:1.16.1
        - run: lab answer renumbered revision 4
      # Goes back and forth, which uses up two more numbers.
      - - run: for i in 1 2 3; do k rollout undo deploy web-server; done
        - run: lab answer renumbered six
    wrong:
      - - run: kubectl rollout undo deployment/web-server; kubectl rollout undo deployment/web-server
      - - run: kubectl delete pod --field-selector status.phase=Pending --wait=false
      - - run: lab answer renumbered 2
    verify:
      - goal: Three pods run `nginx:1.16.1`, and no other is left
        run: kubectl get deployment web-server -o json
        within: 2m
        capture: {revision: '"deployment.kubernetes.io/revision": "(\d+)"'}
        expect: *second-runs
    errors: *bad-tag
    ask:
      - id: renumbered
        prompt: After going back, what number does the history give the revision that is running?
        answer: {assert: number == int(vars.revision)}
    explanation: |
      No ReplicaSet was made or removed. The one with `nginx:1.16.1` became current again and took the
      next number, so its old number has left the history. Revisions only ever count up.

  - id: to-revision
    title: Go back to a chosen revision
    text: |
      Look at the first revision before you trust it. Then return to it, so that the pods run
      `nginx:1.14.2`, and list the ReplicaSets on either side:

      ```sh
      kubectl rollout history deployments/web-server --revision=1
      kubectl get rs --selector=app=webapp
      kubectl rollout undo deployment/web-server --to-revision=1
      kubectl get rs --selector=app=webapp
      ```
    hints:
      - You want the revision whose cause has `created` in it. A plain undo would return to the bad tag.
      - Compare the names and ages of the ReplicaSets before and after.
    do:
      - run: kubectl rollout history deployments/web-server --revision=1
        solution_only: true
        expect:
          stdout:
            contains: ['with revision #', 'kubernetes.io/change-cause: web server deployment created']
            matches: ['Image:\s+nginx:1\.14\.2', 'Port:\s+80/TCP', 'pod-template-hash=\w+']
      - run: kubectl rollout undo deployment/web-server --to-revision=1
        solution_only: true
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
    also:
      - - run: k apply -f web-server.yaml
      - - run: k rollout undo deploy web-server; k rollout undo deploy web-server --to-revision 1
      - - run: lab answer made zero
    wrong:
      - - run: kubectl rollout undo deployment/web-server
      - - run: kubectl rollout undo deployment/web-server --to-revision=2
      - - run: lab answer made 1
    verify:
      - goal: Three pods run `nginx:1.14.2`, and no other is left
        run: kubectl get deployment web-server -o json
        within: 2m
        expect:
          assert: [*first-image, *observed, *updated, *no-others, *available]
    ask:
      - id: made
        prompt: How many new ReplicaSets does going back to an earlier revision make?
        answer: {number: 0}
    explanation: |
      A ReplicaSet's name ends in a hash of its template. The old template has the old hash, so the
      controller finds that ReplicaSet and scales it up again. Once the history limit has removed one,
      there is nothing to go back to.

teardown:
  - run: kubectl delete deployment web-server
  - run: rm -f web-server.yaml
