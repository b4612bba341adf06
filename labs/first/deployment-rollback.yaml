format: 1
id: deployment-rollback
title: A 2016 Deployment tutorial on today's Kubernetes
text: |
  In April 2016 the Kubernetes blog introduced Deployments with five commands: serve a page,
  run an app, scale it, break it, roll it back. You will type those commands on a current
  cluster. Some still work, some are refused, and one succeeds while doing something else.
  Read every error, and work out who sent it: kubectl, the API server or the kubelet.
images:
  - registry.k8s.io/e2e-test-images/agnhost:2.53

# A person may be slow, or need a second try that shifts the revision numbers. So exact
# revisions and passing states are `solution_only`, and no step reads another's captures.
steps:
  - id: proxy
    title: Serve a directory with kubectl proxy
    text: |
      The tutorial begins by serving a demo page through `kubectl proxy`. The flag has survived,
      so give it a directory of your own:

      ```sh
      mkdir -p ~/www && echo 'still here' > ~/www/index.html
      kubectl proxy --www=$HOME/www &
      curl -s localhost:8001/static/
      ```

      If curl prints nothing, the proxy is not listening yet: try again. Leave it running.

      The tutorial served `docs/user-guide/update-demo/local/` from the website's repository.
      See whether that directory can still be had.
    erratum: >-
      The exercise runs curl straight after starting the proxy. Until the proxy listens, curl
      prints nothing and exits 7.
    hints:
      - The proxy has to keep running, so end its command line with `&`.
      - By default the proxy listens on port 8001 and serves the `--www` directory under `/static/`.
    do:
      - run: mkdir -p ~/www && echo 'still here' > ~/www/index.html
      - run: kubectl proxy --www=$HOME/www
        background: proxy
      - run: curl -s localhost:8001/static/
        within: 1m
        expect:
          stdout: {equals: still here}
      # The API server's own list of paths has no /static: kubectl serves that itself.
      - run: curl -s localhost:8001/
        solution_only: true
        expect:
          assert:
            - "'/apis' in json.paths"
            - "!json.paths.exists(p, p.startsWith('/static'))"
    verify:
      - run: curl -s localhost:8001/static/
        within: 10s
        expect:
          stdout: {equals: still here}
    ask:
      - id: looked
        prompt: Where did you look for the tutorial's demo directory, and was it there?

  - id: run
    title: Run the tutorial's create command
    text: |
      In 2016 the first of these commands made a Deployment. Type it unchanged, old image
      included, and see what you get:

      ```sh
      kubectl run update-demo --image=gcr.io/google_containers/update-demo:nautilus --port=80 -l name=update-demo
      kubectl get all -l name=update-demo
      kubectl get pod update-demo -o jsonpath='{.status.containerStatuses[0].state}{"\n"}'
      ```

      Repeat the last one until the reason is no longer `ContainerCreating`. Two separate things
      have gone wrong, and only one has to do with the image. Then stop the proxy with `kill %1`.
    erratum: >-
      The container waits with ContainerCreating before it shows ErrImagePull or ImagePullBackOff.
      In an offline guest the message comes from the guest's own registry mirror, and says nothing
      about the old registry.
    hints:
      - The word before the slash in kubectl's reply is the kind of object that it made.
    do:
      - run: kubectl run update-demo --image=gcr.io/google_containers/update-demo:nautilus --port=80 -l name=update-demo
        expect:
          stdout: {equals: pod/update-demo created}
      - run: kubectl get all -l name=update-demo
        expect:
          stdout:
            matches: '(?m)^(pod/)?update-demo '
            lacks: [deployment.apps/update-demo, replicaset.apps/update-demo]
      - run: kubectl wait pod/update-demo --for=jsonpath='{.status.containerStatuses[0].state.waiting.message}' --timeout=3m
      - run: kubectl get pod update-demo -o jsonpath='{.status.containerStatuses[0].state}{"\n"}'
        solution_only: true
        expect:
          assert:
            - json.waiting.reason in ['ErrImagePull', 'ImagePullBackOff']
            - json.waiting.message.contains('gcr.io/google_containers/update-demo:nautilus')
      - stop: proxy
        solution_only: true
        expect:
          output: {contains: 'Starting to serve on 127.0.0.1:8001'}
    verify:
      - run: kubectl get pod update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.containers[0].image == 'gcr.io/google_containers/update-demo:nautilus'
            - json.status.containerStatuses[0].state.waiting.reason in ['ErrImagePull', 'ImagePullBackOff']
    errors: &old-image
      - 'gcr\.io/google_containers/update-demo:nautilus'
      - 'ErrImagePull|ImagePullBackOff'
    ask:
      - id: kind
        prompt: What kind of object did `kubectl run` create?
        answer: {matches: '(?i)\bpods?\b'}
      - id: state
        prompt: What state is the container in, with what reason and message?

  - id: refusals
    title: Carry on as the tutorial does
    text: |
      The tutorial goes on to scale and edit its Deployment, and a footnote offers `--generator`
      as the way to choose what `kubectl run` makes. Try all three:

      ```sh
      kubectl scale deployment/update-demo --replicas=4
      kubectl edit deployment/update-demo
      kubectl run gen-test --image=registry.k8s.io/e2e-test-images/agnhost:2.53 --generator=run/v1
      ```

      All three are meant to fail, though not for the same reason.
    hints:
      - A message that starts with `Error from server` came from the API server. The other never left kubectl.
    do:
      - run: kubectl scale deployment/update-demo --replicas=4
        expect:
          exit: 1
          stderr: &no-deployment
            contains: 'Error from server (NotFound): deployments.apps "update-demo" not found'
      # A person's edit runs on a terminal, which merges the streams.
      - run: kubectl edit deployment/update-demo
        expect:
          exit: 1
          output: *no-deployment
      - run: kubectl run gen-test --image=registry.k8s.io/e2e-test-images/agnhost:2.53 --generator=run/v1
        expect:
          exit: 1
          stderr:
            contains: 'unknown flag: --generator'
            lacks: Error from server
    errors: *old-image
    ask:
      - id: complaints
        prompt: Which of the three commands failed over a missing object, and which over its own command line?

  - id: old-api
    title: Apply a manifest from 2016
    text: |
      Remove the pod with `kubectl delete pod update-demo`. Then save the Deployment that the
      tutorial had in mind, as it would have been written then, and `kubectl apply -f` it:

      ```yaml
      apiVersion: extensions/v1beta1
      kind: Deployment
      metadata:
        name: update-demo
      spec:
        replicas: 1
        template:
          metadata:
            labels:
              name: update-demo
          spec:
            containers:
            - name: update-demo
              image: registry.k8s.io/e2e-test-images/agnhost:2.53
              args: ["netexec", "--http-port=8080"]
              ports:
              - containerPort: 8080
      ```

      It will be refused. Leave the repair for the next step.
    hints:
      - Any file name will do. `cat > update-demo.yaml`, paste, then Ctrl-D saves it without an editor.
    do:
      - run: kubectl delete pod update-demo
      - write: update-demo.yaml
        content: |
          apiVersion: extensions/v1beta1
          kind: Deployment
          metadata:
            name: update-demo
          spec:
            replicas: 1
            template:
              metadata:
                labels:
                  name: update-demo
              spec:
                containers:
                - name: update-demo
                  image: registry.k8s.io/e2e-test-images/agnhost:2.53
                  args: ["netexec", "--http-port=8080"]
                  ports:
                  - containerPort: 8080
      - run: kubectl apply -f update-demo.yaml
        expect:
          exit: 1
          stderr: {contains: 'no matches for kind "Deployment" in version "extensions/v1beta1"'}
    verify:
      - run: kubectl get pod update-demo --ignore-not-found -o name
        within: 30s
        expect:
          stdout: {equals: ""}
    errors: *old-image

  - id: selector
    title: Move the manifest to apps/v1
    text: |
      Change `apiVersion` to `apps/v1`, and nothing else, and apply the file again. This time the
      server reads it, and names a field that is missing. Add that field under `spec`:

      ```yaml
        selector:
          matchLabels:
            name: update-demo
      ```

      Apply it a third time. One manifest has now had three different answers.
    hints:
      - Apply the file once before you add the selector. That error is part of the step.
      - "`selector` stands beside `replicas` and `template`, and must match the template's labels."
    # Each version is written whole, so that the solution also works after a person's own step 4.
    do:
      - write: update-demo.yaml
        content: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: update-demo
          spec:
            replicas: 1
            template:
              metadata:
                labels:
                  name: update-demo
              spec:
                containers:
                - name: update-demo
                  image: registry.k8s.io/e2e-test-images/agnhost:2.53
                  args: ["netexec", "--http-port=8080"]
                  ports:
                  - containerPort: 8080
      - run: kubectl apply -f update-demo.yaml
        expect:
          exit: 1
          stderr: {contains: 'spec.selector: Required value'}
      - write: update-demo.yaml
        content: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: update-demo
          spec:
            replicas: 1
            selector:
              matchLabels:
                name: update-demo
            template:
              metadata:
                labels:
                  name: update-demo
              spec:
                containers:
                - name: update-demo
                  image: registry.k8s.io/e2e-test-images/agnhost:2.53
                  args: ["netexec", "--http-port=8080"]
                  ports:
                  - containerPort: 8080
      - run: kubectl apply -f update-demo.yaml
        expect:
          stdout: {equals: deployment.apps/update-demo created}
    verify:
      - run: kubectl get deployment update-demo -o json
        expect:
          assert:
            - json.spec.selector.matchLabels.name == 'update-demo'
            - json.spec.template.spec.containers[0].name == 'update-demo'
            - json.spec.template.spec.containers[0].image == 'registry.k8s.io/e2e-test-images/agnhost:2.53'
    ask:
      - id: default
        prompt: The 2016 API accepted this manifest with no selector. What did it use instead?

  - id: scale
    title: Scale, then count revisions
    text: |
      Scale to four pods, and see what that does to the history:

      ```sh
      kubectl scale deployment/update-demo --replicas=4
      kubectl rollout history deployment/update-demo
      ```

      `kubectl rollout status deployment/update-demo` returns once all four are up.
    hints:
      - A revision is a version of `.spec.template`. Is `replicas` inside it?
    do:
      - run: kubectl scale deployment/update-demo --replicas=4
      - run: kubectl rollout history deployment/update-demo
        solution_only: true
        expect:
          assert: rows.map(r, r.REVISION) == ['1']
      - &rolled-out
        run: kubectl rollout status deployment/update-demo
        # From step 8 on the deadline is 30 s, and a slow guest can pass it on its way to success.
        within: 5m
        expect:
          stdout: {contains: deployment "update-demo" successfully rolled out}
    verify:
      - run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.replicas == 4
            - json.status.availableReplicas == 4
    ask:
      - id: revisions
        prompt: How many revisions did scaling add to the history?
        answer: {matches: '(?i)^\W*(0|zero|none|no)\b'}

  - id: break
    title: Break the rollout
    text: |
      Ask for a tag that does not exist, as the tutorial does, and look at where the rollout
      comes to rest. Give it a few seconds first.

      ```sh
      kubectl set image deployment/update-demo update-demo=registry.k8s.io/e2e-test-images/agnhost:kitty
      kubectl get rs -l name=update-demo
      kubectl get pods -l name=update-demo
      kubectl get deploy update-demo -o jsonpath='{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'
      kubectl get deploy update-demo -o jsonpath='replicas={.status.replicas} updated={.status.updatedReplicas} unavailable={.status.unavailableReplicas} terminating={.status.terminatingReplicas}{"\n"}'
      ```

      `maxSurge` and `maxUnavailable` are both 25%. The first rounds up and the second down.
    erratum: >-
      The exercise says that the new ReplicaSet reaches one pod. It reaches two: five pods may
      exist and only three old ones must stay. One old pod does leave, so `terminating` is 1
      until it has gone.
    hints:
      - If the rollout finishes, the image exists. Is the tag `kitty`?
      - Work out the most pods that may exist and the fewest that must be available, then subtract.
    do:
      - run: kubectl set image deployment/update-demo update-demo=registry.k8s.io/e2e-test-images/agnhost:kitty
      - run: kubectl get rs -l name=update-demo
        within: 2m
        expect: &stalled
          assert:
            - size(rows.filter(r, r.DESIRED != '0')) == 2
            - rows.exists(r, r.DESIRED == '2' && r.CURRENT == '2' && r.READY == '0')
            - rows.exists(r, r.DESIRED == '3' && r.CURRENT == '3' && r.READY == '3')
      - run: kubectl get pods -l name=update-demo
        within: 3m
        expect:
          assert:
            - size(rows) == 5
            - size(rows.filter(r, r.STATUS == 'Running')) == 3
            - size(rows.filter(r, r.STATUS in ['ErrImagePull', 'ImagePullBackOff'])) == 2
      - run: kubectl get deploy update-demo -o jsonpath='{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'
        solution_only: true
        expect:
          stdout:
            contains: [Available=True MinimumReplicasAvailable, Progressing=True ReplicaSetUpdated]
      - run: kubectl get deploy update-demo -o jsonpath='replicas={.status.replicas} updated={.status.updatedReplicas} unavailable={.status.unavailableReplicas} terminating={.status.terminatingReplicas}{"\n"}'
        within: 1m
        expect:
          stdout: {contains: replicas=5 updated=2 unavailable=2}
          # The field is off by default before 1.35.
          assert: kubernetes.minor < 35 || stdout.endsWith('terminating=0')
    verify:
      - run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'registry.k8s.io/e2e-test-images/agnhost:kitty'
            - json.spec.strategy.rollingUpdate.maxSurge == '25%'
            - json.spec.strategy.rollingUpdate.maxUnavailable == '25%'
            - json.status.replicas == 5
            - json.status.updatedReplicas == 2
            - json.status.availableReplicas == 3
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
    ask:
      - id: new-pods
        prompt: How many pods with the new image did the controller create?
        answer: {matches: '(?i)^\W*(2|two)\b'}
      - id: envelope
        prompt: Could it have created more? Show it from `maxSurge` and `maxUnavailable`.

  - id: deadline
    title: Let the progress deadline pass
    text: |
      The tutorial says that a failing rollout is stopped automatically. Shorten the deadline
      and see what Kubernetes does when it passes:

      ```sh
      kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":30}}'
      kubectl rollout status deployment/update-demo
      kubectl get deploy update-demo -o jsonpath='{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'
      kubectl get rs -l name=update-demo
      ```

      `rollout status` returns when the deadline has passed. Compare the ReplicaSets with the
      last step's.
    hints:
      - The 30 seconds count from the rollout's last progress, so they may be over already.
      - List the ReplicaSets again in this step, after the deadline.
    do:
      - run: kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":30}}'
      - run: kubectl rollout status deployment/update-demo
        solution_only: true
        expect:
          exit: 1
          stderr: {contains: deployment "update-demo" exceeded its progress deadline}
      - run: kubectl get deploy update-demo -o jsonpath='{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'
        solution_only: true
        expect:
          stdout:
            contains: [Available=True MinimumReplicasAvailable, Progressing=False ProgressDeadlineExceeded]
      - run: kubectl get rs -l name=update-demo
        expect: *stalled
    verify:
      - run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.progressDeadlineSeconds == 30
            - json.status.conditions.exists(c, c.type == 'Progressing' && c.status == 'False' && c.reason == 'ProgressDeadlineExceeded')
            - json.status.replicas == 5
            - json.status.updatedReplicas == 2
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
      - 'exceeded its progress deadline'
    ask:
      - id: changed
        prompt: Did the deadline change the ReplicaSets, or only the conditions?

  - id: undo
    title: Roll back, and see who does the work
    text: |
      In 2016 a rollback was a field, `spec.rollbackTo`, on which the server acted. That field is
      gone. A client-side dry run changes nothing on the server, so whatever it prints, kubectl
      worked out for itself:

      ```sh
      kubectl rollout undo deployment/update-demo --dry-run=client
      kubectl rollout undo deployment/update-demo
      kubectl rollout history deployment/update-demo --revision=2
      ```

      Add `-v=8` to the real undo to see the request that it sends. The last command shows the
      revision that failed. If you changed the template more than once, your numbers differ: find
      them with `kubectl rollout history`, and go back to the `2.53` image with `--to-revision`.
    erratum: >-
      The exercise says that `--dry-run=client` prints a whole object. It prints a description of
      the old pod template, and with `-o yaml` the Deployment as it is, still at revision 2. The
      proof is in `-v=8`: kubectl sends a JSON patch that replaces `/spec/template`.
    hints:
      - A plain undo goes back one revision, whether or not that one worked.
      - The step is over when four pods run the `2.53` image again.
    do:
      - run: kubectl rollout undo deployment/update-demo --dry-run=client
        expect:
          stdout:
            contains: ['Pod Template:', (dry run)]
            lacks: ['kind: Deployment', "agnhost:kitty\n"]
      - run: kubectl rollout undo deployment/update-demo --dry-run=client -o yaml
        solution_only: true
        expect:
          stdout:
            contains: ['kind: Deployment', 'deployment.kubernetes.io/revision: "2"']
      - run: kubectl rollout undo deployment/update-demo --dry-run=server -v=8 2>&1 | grep -F -e /spec/template -e PATCH
        solution_only: true
        expect:
          stdout:
            contains: PATCH
            matches: 'op\W+replace\W+path\W+/spec/template.*agnhost:2\.53'
      - run: kubectl rollout undo deployment/update-demo
        expect:
          stdout: {equals: deployment.apps/update-demo rolled back}
      - run: kubectl rollout history deployment/update-demo --revision=2
        expect:
          stdout:
            contains: 'with revision #'
            # Today's hash is spelt in these ten characters. In 2016 it was a decimal number.
            matches: 'pod-template-hash=[4-9bcdf]+\n'
            lacks: ['QoS Tier:', "agnhost:2.53\n"]
      - *rolled-out
    verify:
      - run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.template.spec.containers[0].image == 'registry.k8s.io/e2e-test-images/agnhost:2.53'
            - json.status.updatedReplicas == 4
            - json.status.availableReplicas == 4
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
      - &applied "was previously managed with 'kubectl apply'"
    ask:
      - id: who
        prompt: Who works out the template to go back to, kubectl or the server? What shows it?
      - id: sample
        prompt: How does your `--revision=2` output differ from the sample on the Deployment page of the Kubernetes docs?

  - id: history-limit
    title: Reach past the history limit
    text: |
      The tutorial promises a way back to any earlier revision. Keep only one old revision, then
      change the template three times, letting each rollout finish:

      ```sh
      kubectl rollout history deployment/update-demo
      kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'
      kubectl set env deployment/update-demo ROUND=1
      kubectl rollout status deployment/update-demo
      kubectl set env deployment/update-demo ROUND=2
      kubectl rollout status deployment/update-demo
      kubectl set env deployment/update-demo ROUND=3
      kubectl rollout status deployment/update-demo
      ```

      See what is left, and try to go back to the start:

      ```sh
      kubectl get rs -l name=update-demo
      kubectl rollout history deployment/update-demo
      kubectl rollout undo deployment/update-demo --to-revision=1
      ```

      Try `--to-revision=3` as well. Only one of the two was in the history when this step began.
    erratum: >-
      The exercise blames garbage collection for the failure of `--to-revision=1`, but step 9's
      undo had already renumbered revision 1 as 3. Revision 3 is the one that the limit removes,
      leaving 5 and 6.
    hints:
      - Old ReplicaSets are removed only once a rollout has finished.
      - The undo is meant to fail. Its error is what this step is after.
    do:
      - run: kubectl rollout history deployment/update-demo
        solution_only: true
        expect:
          assert: rows.map(r, r.REVISION) == ['2', '3']
      - run: kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'
      - run: kubectl set env deployment/update-demo ROUND=1
      - *rolled-out
      - run: kubectl set env deployment/update-demo ROUND=2
      - *rolled-out
      - run: kubectl set env deployment/update-demo ROUND=3
      - *rolled-out
      - run: kubectl get rs -l name=update-demo
        within: 1m
        expect:
          assert:
            - size(rows) == 2
            - rows.exists(r, r.DESIRED == '0')
            - rows.exists(r, r.READY == '4')
      - run: kubectl rollout history deployment/update-demo
        solution_only: true
        expect:
          assert: rows.map(r, r.REVISION) == ['5', '6']
      - run: kubectl rollout undo deployment/update-demo --to-revision=1
        expect:
          exit: 1
          stderr: {contains: unable to find specified revision 1 in history}
      - run: kubectl rollout undo deployment/update-demo --to-revision=3
        solution_only: true
        expect:
          exit: 1
          stderr: {contains: unable to find specified revision 3 in history}
    verify:
      - run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.revisionHistoryLimit == 1
            - json.spec.template.spec.containers[0].env.exists(e, e.name == 'ROUND' && e.value == '3')
            - int(json.metadata.annotations['deployment.kubernetes.io/revision']) >= 6
            - json.status.updatedReplicas == 4
    errors:
      - *applied
      - 'unable to find specified revision \d+ in history'
    ask:
      - id: error
        prompt: What error does `--to-revision=1` give, and what became of that revision?
      - id: rollback-field
        prompt: >-
          Nothing in an apps/v1 Deployment's spec names a revision. Which field does a rollback
          have to write, and what does that say about where `kubectl rollout undo` does its work?
      - id: noticed
        prompt: >-
          The deprecation guide lists five changes to Deployment in apps/v1. Which would a reader
          from 2016 notice at once, and which only months later?

teardown:
  - run: kubectl delete deploy update-demo; kubectl delete pod gen-test --ignore-not-found
  - run: rm -rf ~/www update-demo.yaml
