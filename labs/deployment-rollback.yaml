format: 1
id: deployment-rollback
title: A 2016 Deployment tutorial on today's Kubernetes
level: intermediate
minutes: 40
text: |
  In April 2016 the Kubernetes blog introduced Deployments with five commands: serve a page,
  run an app, scale it, break it, roll it back. You will type those commands on a current
  cluster. Some still work, some are refused, and one succeeds while doing something else.
  Read every error, and work out who sent it: kubectl, the API server or the kubelet.

  Work in the `default` namespace. Any other command that has the same result is as good as the
  one shown.
images:
  - registry.k8s.io/e2e-test-images/agnhost:2.53

# A person may be slow, or need a second try that shifts the revision numbers. So exact
# revisions and passing states are `solution_only`, and no step reads another's captures.
steps:
  - id: proxy
    title: Serve a directory with kubectl proxy
    text: |
      The 2016 tutorial begins by serving a demo page. That page is gone but the flag has survived,
      so make `localhost:8001/static/` answer with the words `still here`:

      ```sh
      mkdir -p ~/www && echo 'still here' > ~/www/index.html
      kubectl proxy --www=$HOME/www &
      curl -s localhost:8001/static/
      ```

      If curl prints nothing, the proxy is not listening yet: try again. Leave it running, and
      compare with `curl -s localhost:8001/`, which lists every path that the API server has.
    erratum: >-
      The exercise runs curl straight after starting the proxy. Until the proxy listens, curl
      prints nothing and exits 7.
    hints:
      - The proxy has to keep running, so end its command line with `&`. `jobs` shows whether it does.
      - It must listen on port 8001, its default, and the page must be named `index.html`.
      - If the port is in use, an earlier proxy holds it. End that with `kill %1` or whichever number `jobs` gives.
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
    also:
      - - run: mkdir site; cd site; echo Still here >index.html
        - run: k proxy -w . >/dev/null &
        - &listening
          run: curl -s localhost:8001/version
          within: 1m
      - - write: /tmp/demo/index.html
          content: "<p>still here</p>\n"
        - run: nohup kubectl proxy --port 8001 --www /tmp/demo --www-prefix /static/ &
        - *listening
      - - run: lab answer served-by kubectl
    wrong:
      - - run: mkdir www; echo still here >www/index.html; kubectl proxy &
        - *listening
      - - run: mkdir www; echo still here >www/page.html; kubectl proxy --www=www &
        - *listening
      - - run: lab answer served-by the API server
    verify:
      - goal: "`localhost:8001/static/` answers with `still here`"
        run: curl -s localhost:8001/static/
        within: 5s
        expect:
          stdout: {matches: '(?i)still here'}
    ask:
      - id: served-by
        prompt: Which program reads `index.html` when you ask for that page?
        choices: [API server, kubelet, kubectl, etcd]
        answer: {choice: kubectl}
    explanation: |
      `kubectl proxy` passes requests on to the API server, with your credentials, except for those
      under `/static/`. It answers those itself from the `--www` directory, so the cluster never
      hears of them.

  - id: run
    title: Run the tutorial's create command
    text: |
      In 2016 the first of these commands made a Deployment. Type it unchanged, old image
      included, and see what you get:

      ```sh
      kubectl run update-demo --image=gcr.io/google_containers/update-demo:nautilus --port=80 -l name=update-demo
      kubectl get all -l name=update-demo
      kubectl get events
      ```

      Look again until the status is no longer `ContainerCreating`. Two separate things have gone
      wrong, and only one has to do with the image. `kubectl describe` says who reported each event.

      Leave the object as it is. You can stop the proxy now, with `kill %1`.
    erratum: >-
      The container waits with ContainerCreating before it shows ErrImagePull or ImagePullBackOff.
      In an offline guest the message comes from the guest's own registry mirror, and says nothing
      about the old registry.
    hints:
      - If you mistyped the name or the image, delete what you made and run the command again.
      - The word before the slash in kubectl's reply is the kind of object that it made.
      - In the events at the end of `kubectl describe`, read the `From` column.
    do:
      - run: kubectl run update-demo --image=gcr.io/google_containers/update-demo:nautilus --port=80 -l name=update-demo
        solution_only: true
        expect:
          stdout: {equals: pod/update-demo created}
      - run: kubectl get all -l name=update-demo
        solution_only: true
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
    also:
      - - run: k run --labels name=update-demo update-demo --image gcr.io/google_containers/update-demo:nautilus
      - - run: kubectl config set-context --current --namespace=kube-public
        - run: k run update-demo --image=gcr.io/google_containers/update-demo:nautilus --dry-run=client -o yaml >p.yaml
        - run: sed -i /namespace:/d p.yaml; k -n default create -f p.yaml
      - - run: lab answer kind just a pod
        - run: lab answer reporter the kubelet
    wrong:
      - - run: kubectl create deployment update-demo --image=gcr.io/google_containers/update-demo:nautilus
      - - run: kubectl run update-demo --image=gcr.io/google-containers/update-demo:nautilus -l name=update-demo
      - - run: lab answer kind a Deployment, not a pod
    verify:
      - goal: "`update-demo` is as `kubectl run` makes it, and the pull of its 2016 image has been tried"
        run: kubectl get pod update-demo -o json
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
        choices: [Deployment, Pod, ReplicaSet, ReplicationController]
        answer: {choice: Pod}
      - id: reporter
        prompt: Who reported that the image could not be pulled?
        choices: [kubectl, API server, scheduler, kubelet]
        answer: {choice: kubelet}
    explanation: |
      Today `kubectl run` makes one bare Pod. The command succeeds, so nothing warns you that there
      is no Deployment. The image is another matter: the API server stores any name, and it is the
      kubelet that finds out later, as it tries to pull it.

  - id: refusals
    title: Carry on as if it were 2016
    text: |
      The tutorial goes on to scale and edit its Deployment, and offers `--generator` as the way to
      choose what `kubectl run` makes. Try all three:

      ```sh
      kubectl scale deployment/update-demo --replicas=4
      kubectl edit deployment/update-demo
      kubectl run gen-test --image=registry.k8s.io/e2e-test-images/agnhost:2.53 --generator=run/v1
      ```

      All three are meant to fail, though not for the same reason.
    hints:
      - Each of the three errors is part of the step, so run all three, with the names as they are given.
      - If the first two succeed, you have made a Deployment `update-demo` yourself. Delete it and try again.
      - A message that starts with `Error from server` came from the API server.
    do:
      - goal: You have tried to scale the Deployment `update-demo`, and been refused
        run: kubectl scale deployment/update-demo --replicas=4
        expect:
          exit: 1
          stderr: &no-deployment
            contains: 'Error from server (NotFound): deployments.apps "update-demo" not found'
      # A person's edit runs on a terminal, which merges the streams.
      - goal: You have tried to edit it, and been refused
        run: kubectl edit deployment/update-demo
        expect:
          exit: 1
          output: *no-deployment
      - goal: You have tried `--generator`, and been refused
        run: kubectl run gen-test --image=registry.k8s.io/e2e-test-images/agnhost:2.53 --generator=run/v1
        expect:
          exit: 1
          stderr:
            contains: 'unknown flag: --generator'
            lacks: Error from server
    also:
      - - run: k scale --replicas 4 deploy update-demo 2>&1 | grep -i found; k edit deploy update-demo
        - run: k run --generator run/v1 gen-test --image x 2>/dev/null
      - - run: kubectl run gen-test --generator=run-pod/v1 --image=nginx
        - run: KUBE_EDITOR=nano kubectl -n default edit deployments.apps update-demo
        - run: kubectl -n default scale deployments.apps update-demo --replicas=2
    wrong:
      - - run: kubectl scale deployment/update-demo --replicas=4; kubectl edit deployment/update-demo
        - run: "echo 'error: unknown flag: --generator'"
      - - run: kubectl scale deployment/updatedemo --replicas=4; kubectl edit deployment/updatedemo
        - run: kubectl run gen-test --image=nginx --generator=run/v1
      - - run: lab answer complaints edit
    errors: *old-image
    ask:
      - id: complaints
        prompt: Which of the three commands failed without asking the API server anything?
        choices: [scale, edit, run]
        answer: {choice: run}
    explanation: |
      `scale` and `edit` are sound commands about a Deployment that does not exist, and the API
      server said so. `--generator` has been removed, so kubectl gave up while reading its own
      command line.

  - id: old-api
    title: Apply a manifest from 2016
    text: |
      Remove the pod with `kubectl delete pod update-demo`. Then save this Deployment, which is
      written as it would have been in 2016, and `kubectl apply -f` it:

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
      - The error to look for names `extensions/v1beta1`. One about YAML means that the indentation was lost.
    do:
      - run: kubectl delete pod update-demo
      - &manifest-2016
        write: update-demo.yaml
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
      - goal: The `extensions/v1beta1` manifest has been refused
        run: kubectl apply -f update-demo.yaml
        expect:
          exit: 1
          stderr: {contains: 'no matches for kind "Deployment" in version "extensions/v1beta1"'}
    also:
      - - run: k delete po update-demo --now
        - *manifest-2016
        - run: k create -f update-demo.yaml
      - - run: mkdir old; cd old
        - *manifest-2016
        - run: cat update-demo.yaml | k apply -f -
        - run: k delete pods -l name=update-demo --wait=false
    wrong:
      - - run: kubectl get pods
        - *manifest-2016
        - run: kubectl apply -f update-demo.yaml
      - - run: kubectl delete pod update-demo --wait=false
        - *manifest-2016
        - run: sed s,extensions/v1beta1,apps/v1, update-demo.yaml | kubectl apply -f -
    verify:
      - goal: The pod `update-demo` is gone
        run: kubectl get pod update-demo --ignore-not-found -o name
        within: 1m
        expect:
          stdout: {equals: ""}
    errors: *old-image
    explanation: |
      Kubernetes 1.16 stopped serving Deployments under `extensions/v1beta1`. kubectl looks the
      kind and version up in the server's list, finds nowhere to send the manifest, and stops.
      Nothing has read its `spec` yet.

  - id: selector
    title: Move the manifest to apps/v1
    text: |
      Change `apiVersion` to `apps/v1`, and nothing else, and apply the file again. This time the
      server reads it, and has two objections. Once you have seen them, add this under `spec`:

      ```yaml
        selector:
          matchLabels:
            name: update-demo
      ```

      Apply it a third time. One manifest has now had three different answers.
    hints:
      - >-
        The refusal is part of the step. If you added the selector at once, take it out, apply the
        file, and put it back.
      - "`selector` is indented as far as `replicas` and `template` are."
      - If the Deployment exists with another selector or name, delete it before you apply the file again.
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
      - goal: The server has refused the `apps/v1` manifest for having no selector
        run: kubectl apply -f update-demo.yaml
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
    also:
      - - run: sed s,extensions/v1beta1,apps/v1, update-demo.yaml >new.yml; k create -f new.yml
        - run: vi new.yml
          tty: true
          send: [{wait: containerPort, type: "Go  selector: {matchLabels: {name: update-demo}}\e:%s/^ *selector/  selector/\r:wq\r"}]
        - run: k create -f new.yml
      # Mends both faults at once, and then goes back for the error.
      - - run: sed -i s,extensions/v1beta1,apps/v1, update-demo.yaml
        - &with-selector
          run: "(cat update-demo.yaml; echo '  selector: {matchLabels: {name: update-demo}}') | kubectl apply -f -"
        - run: kubectl apply -f update-demo.yaml
    wrong:
      - - run: sed -i s,extensions/v1beta1,apps/v1, update-demo.yaml
        - *with-selector
        - run: "echo 'spec.selector: Required value' >&2; false"
      - - run: sed -i s,extensions/v1beta1,apps/v1, update-demo.yaml; kubectl apply -f update-demo.yaml
        - run: kubectl create deployment update-demo --image=registry.k8s.io/e2e-test-images/agnhost:2.53
    verify:
      - goal: The Deployment `update-demo` exists, with the manifest's selector, container name and image
        run: kubectl get deployment update-demo -o json
        expect:
          assert:
            - json.spec.selector.matchLabels.name == 'update-demo'
            - json.spec.template.spec.containers[0].name == 'update-demo'
            - &good-image json.spec.template.spec.containers[0].image == 'registry.k8s.io/e2e-test-images/agnhost:2.53'
    ask:
      - id: match
        prompt: By the server's second objection, what does a selector have to match?
        choices: [Deployment name, container name, template labels, node labels]
        answer: {choice: template labels}
    explanation: |
      The 2016 API filled a missing selector in from the pod template's labels. `apps/v1` makes you
      write it, requires it to match those labels, and never lets it change.

  - id: scale
    title: Scale, then count revisions
    text: |
      Scale to four pods, and see what that does to the history:

      ```sh
      kubectl rollout history deployment/update-demo
      kubectl scale deployment/update-demo --replicas=4
      kubectl rollout history deployment/update-demo
      ```

      `kubectl rollout status deployment/update-demo` returns once all four are up.
    hints:
      - Scale the Deployment. It would undo a change that you made to its ReplicaSet.
      - The question is how many lines the history gained, and not how many it has.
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
    also:
      - - run: kubectl edit deploy update-demo
          tty: true
          send: [{wait: "apiVersion:", type: ":%s/^  replicas: 1/  replicas: 4/\r:wq\r"}]
      - - run: "sed -i 's/replicas: 1/replicas: 4/' update-demo.yaml && k apply -f update-demo.yaml"
      - - run: lab answer revisions Scaling added no revisions
      - - run: lab answer revisions none
    wrong:
      - - run: kubectl scale deployment/update-demo --replicas=3
      - - run: kubectl scale rs -l name=update-demo --replicas=4
      - - run: lab answer revisions no idea
      - - run: lab answer revisions just one
    verify:
      - goal: "`update-demo` asks for four pods, and all four are available"
        run: kubectl get deployment update-demo -o json
        within: 2m
        expect:
          assert:
            - &four json.spec.replicas == 4
            - &available json.status.availableReplicas == 4
    ask:
      - id: revisions
        prompt: How many revisions did scaling add to the history?
        answer: {number: 0}
    explanation: |
      A revision is a version of `.spec.template`. `replicas` lies outside it, so scaling resizes the
      ReplicaSet that is there, and starts no rollout.

  - id: break
    title: Break the rollout
    text: |
      Ask for the tag `kitty`, which does not exist, and keep four replicas. Look at where the
      rollout comes to rest, which takes a few seconds:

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
      - Change only the tag. The image's whole name is `registry.k8s.io/e2e-test-images/agnhost:kitty`.
      - List the ReplicaSets again. Straight after the change they have not reached their final sizes.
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
    also:
      - - run: KUBE_EDITOR='sed -i s/agnhost:2.53/agnhost:kitty/' k edit deploy update-demo
      # A slip first, which makes a revision more.
      - - run: k set image deploy update-demo '*=registry.k8s.io/e2e-test-images/agnhost:kity'
        - run: k set image deploy update-demo '*=registry.k8s.io/e2e-test-images/agnhost:kitty'
      - - run: lab answer new-pods It created 2 pods
        - run: lab answer envelope five
    wrong:
      - - run: kubectl set image deployment/update-demo update-demo=agnhost:kitty
      # The file still says one replica.
      - - run: sed -i s/2.53/kitty/ update-demo.yaml; kubectl apply -f update-demo.yaml
      - - run: lab answer new-pods 2.5
      - - run: lab answer new-pods 2 or 3
    verify:
      - goal: "`update-demo` asks for four pods with the tag `kitty`"
        run: kubectl get deployment update-demo -o json
        expect:
          assert:
            - &kitty json.spec.template.spec.containers[0].image == 'registry.k8s.io/e2e-test-images/agnhost:kitty'
            - *four
      - goal: The controller has made pods with that tag, beside old ones
        run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - &observed json.status.observedGeneration == json.metadata.generation
            - json.status.updatedReplicas < json.status.replicas
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
    ask:
      - id: new-pods
        prompt: Once the rollout has come to rest, how many pods have the `kitty` image?
        answer: {number: 2}
      - id: envelope
        prompt: How many pods, old and new together, does `maxSurge` allow this Deployment?
        answer: {number: 5}
    explanation: |
      25% of four is one pod each way: five may exist, and three must be available. So one old pod
      goes and two new ones come. They never get ready, no other old pod may go, and there is no
      room for a third. Nothing decided to stop the rollout. It ran out of moves.

  - id: deadline
    title: Let the progress deadline pass
    text: |
      The tutorial says that a failing rollout is stopped automatically. Leave the `kitty` tag in
      place, shorten the deadline to 30 seconds, and see what Kubernetes does when it passes:

      ```sh
      kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":30}}'
      kubectl rollout status deployment/update-demo
      kubectl get deploy update-demo -o jsonpath='{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'
      kubectl get rs -l name=update-demo
      ```

      `rollout status` returns when the deadline has passed. Compare the conditions and the
      ReplicaSets with the last step's.
    hints:
      - "`progressDeadlineSeconds` belongs directly under the Deployment's `spec`, and not in the pod template."
      - The 30 seconds count from the rollout's last progress, so they may be over already.
      - Do not roll back yet. If you have, set the `kitty` image again.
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
        solution_only: true
        expect: *stalled
    also:
      - - run: "k patch deploy/update-demo --type merge --patch 'spec: {progressDeadlineSeconds: 30}'"
      - - run: k get deploy update-demo -o json | jq '.spec.progressDeadlineSeconds = 30' | k replace -f -
        - run: k describe deploy update-demo | grep Progressing
    wrong:
      - - run: kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":300}}'
      - - run: kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":30}}'
        - run: kubectl rollout undo deployment/update-demo
      - - run: lab answer changed rolled back
    verify:
      - goal: The deadline is 30 seconds, and the rollout of `kitty` has run past it
        run: kubectl get deployment update-demo -o json
        within: 1m
        expect:
          assert:
            - json.spec.progressDeadlineSeconds == 30
            - *kitty
            - json.status.conditions.exists(c, c.reason == 'ProgressDeadlineExceeded')
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
      - 'exceeded its progress deadline'
    ask:
      - id: changed
        prompt: What did Kubernetes do when the deadline passed?
        choices: [rolled back, deleted the new pods, changed a condition, paused the Deployment]
        answer: {choice: changed a condition}
    explanation: |
      `Progressing` turned `False`, with the reason `ProgressDeadlineExceeded`, and that is all. The
      ReplicaSets are as they were, and the kubelet goes on trying to pull. The deadline is a report
      for you or your pipeline to act on.

  - id: undo
    title: Roll back, and see who does the work
    text: |
      In 2016 a rollback was a field, `spec.rollbackTo`, which has since been removed. Get four pods
      of the `2.53` image back, and watch how it is done now. `--dry-run=client` may read from the
      server, but sends it no change:

      ```sh
      kubectl rollout undo deployment/update-demo --dry-run=client
      kubectl rollout undo deployment/update-demo
      kubectl rollout history deployment/update-demo
      kubectl rollout history deployment/update-demo --revision=2
      ```

      Add `-v=8` to the real undo to see the request that it sends. The last command shows the
      revision that failed. If you changed the template more than once, your numbers differ: find
      the `2.53` image in the history, and go back to it with `--to-revision`.
    erratum: >-
      The exercise says that `--dry-run=client` prints a whole object. It prints a description of
      the old pod template. The proof is in `-v=8`: kubectl sends a JSON patch that replaces
      `/spec/template`.
    hints:
      - A plain undo goes back one revision, whether or not that one worked. A second one returns to `kitty`.
      - The dry run asked the server to do nothing, and still printed the old template. Who found it?
      - The current revision is the last line of `kubectl rollout history`.
    do:
      - run: kubectl rollout undo deployment/update-demo --dry-run=client
        solution_only: true
        expect:
          stdout:
            contains: ['Pod Template:', (dry run)]
            lacks: ['kind: Deployment', "agnhost:kitty\n"]
      - run: kubectl rollout undo deployment/update-demo --dry-run=server -v=8 2>&1 | grep -F -e /spec/template -e PATCH
        solution_only: true
        expect:
          stdout:
            contains: PATCH
            matches: 'op\W+replace\W+path\W+/spec/template.*agnhost:2\.53'
      - run: kubectl rollout undo deployment/update-demo
        solution_only: true
        expect:
          stdout: {equals: deployment.apps/update-demo rolled back}
      - run: kubectl rollout history deployment/update-demo --revision=2
        solution_only: true
        expect:
          stdout:
            contains: 'with revision #'
            # Today's hash is spelt in these ten characters. In 2016 it was a decimal number.
            matches: 'pod-template-hash=[4-9bcdf]+\n'
            lacks: ['QoS Tier:', "agnhost:2.53\n"]
      - *rolled-out
    also:
      - - run: k rollout undo deploy update-demo --to-revision 1
        - run: lab answer revision 3
      - - run: for tag in puppy 2.53; do k set image deploy/update-demo *=registry.k8s.io/e2e-test-images/agnhost:$tag; done
        - run: lab answer revision it is revision 4
    wrong:
      - - run: kubectl rollout undo deployment/update-demo --dry-run=client
      - - run: kubectl rollout undo deployment/update-demo; kubectl rollout undo deployment/update-demo
      - - run: lab answer revision 1
      - - run: lab answer who the API server
    verify:
      - goal: Four pods run the `2.53` image again, and no other is left
        run: kubectl get deployment update-demo -o json
        within: 2m
        capture: {revision: '"deployment.kubernetes.io/revision": "(\d+)"'}
        expect:
          assert:
            - *good-image
            - *observed
            - &updated json.status.updatedReplicas == 4
            - &no-others json.status.replicas == 4
            - *available
    errors:
      - 'agnhost:kitty'
      - 'ErrImagePull|ImagePullBackOff'
      - &applied "was previously managed with 'kubectl apply'"
    ask:
      - id: who
        prompt: In a `rollout undo`, who works out which template to go back to?
        choices: [API server, Deployment controller, kubectl, kubelet]
        answer: {choice: kubectl}
      - id: revision
        prompt: After the rollback, what number does the history give the revision that is running?
        answer: {assert: number == int(vars.revision)}
    explanation: |
      kubectl lists the ReplicaSets, takes the template of the one that you want, and patches it into
      `.spec.template`. To the server that is an edit like any other. The controller finds that it
      has a ReplicaSet for this template already, and gives it the next revision number.

  - id: history-limit
    title: Reach past the history limit
    text: |
      The tutorial promises a way back to any earlier revision. Set `revisionHistoryLimit` to 1, then
      change the template three times, ending with `ROUND=3`. Let each rollout finish:

      ```sh
      kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'
      kubectl set env deployment/update-demo ROUND=1
      kubectl rollout status deployment/update-demo
      kubectl set env deployment/update-demo ROUND=2
      kubectl rollout status deployment/update-demo
      kubectl set env deployment/update-demo ROUND=3
      kubectl rollout status deployment/update-demo
      ```

      See what is left, and try to go back to revision 1:

      ```sh
      kubectl get rs -l name=update-demo
      kubectl rollout history deployment/update-demo
      kubectl rollout undo deployment/update-demo --to-revision=1
      ```

      On a slow machine `rollout status` may report the 30-second deadline. The rollout goes on, so
      run it again.
    erratum: >-
      The exercise blames garbage collection for the failure of `--to-revision=1`, but step 9's
      undo had already renumbered revision 1 as 3. Revision 3 is the one that the limit removes,
      leaving 5 and 6.
    hints:
      - The undo is meant to fail, and its error is part of the step. If one succeeded, set `ROUND=3` again.
      - Old ReplicaSets are removed only once a rollout has finished, so count them after the last.
    do:
      - &limit
        run: kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'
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
      - goal: You have asked for revision 1, and been refused
        run: kubectl rollout undo deployment/update-demo --to-revision=1
        expect:
          exit: 1
          stderr: {contains: unable to find specified revision 1 in history}
      - run: kubectl rollout undo deployment/update-demo --to-revision=3
        solution_only: true
        expect:
          exit: 1
          stderr: {contains: unable to find specified revision 3 in history}
    also:
      - - run: d=deploy/update-demo; for i in 1 2 3; do k set env $d ROUND=$i; done
        - run: KUBE_EDITOR='sed -i /revisionHistoryLimit/s/10/1/' k edit $d
        - run: k rollout undo --to-revision 1 $d || true
      - - run: k rollout undo deploy update-demo --to-revision=1 2>&1 | tail -1
        - run: k patch deploy update-demo --type=json -p '[{"op":"add","path":"/spec/revisionHistoryLimit","value":1}]'
        - run: k rollout restart deploy update-demo; k set env deploy update-demo A=b; k set env deploy update-demo ROUND=3
    wrong:
      - - run: kubectl set env deployment/update-demo ROUND=3
        - *limit
        - run: kubectl rollout undo deployment/update-demo --to-revision=1
      - - run: for i in 1 2 3; do kubectl set env deployment/update-demo ROUND=$i; done
        - run: kubectl rollout undo deployment/update-demo --to-revision=1
      - - run: lab answer left only 1
    verify:
      - goal: The history limit is 1, and the template has `ROUND=3`
        run: kubectl get deployment update-demo -o json
        expect:
          assert:
            - json.spec.revisionHistoryLimit == 1
            - json.spec.template.spec.containers[0].env.exists(e, e.name == 'ROUND' && e.value == '3')
      - goal: The template has changed three times, and the last rollout has finished
        run: kubectl get deployment update-demo -o json
        within: 3m
        expect:
          assert:
            - int(json.metadata.annotations['deployment.kubernetes.io/revision']) >= 6
            - *observed
            - *updated
            - *no-others
    errors:
      - *applied
      - 'unable to find specified revision \d+ in history'
      - 'exceeded its progress deadline'
    ask:
      - id: left
        prompt: When the last rollout has finished, how many ReplicaSets does `update-demo` have in all?
        answer: {number: 2}
    explanation: |
      The history is the ReplicaSets themselves. The limit counts old ones, so the current one and one
      more are left, and the rest are deleted with their templates. The default is 10. In 2016 all were
      kept, which is what made "any revision" true.

      The number 1 had gone even earlier: your rollback gave that revision a new one.

teardown:
  - run: kubectl delete deploy update-demo; kubectl delete pod gen-test --ignore-not-found
  - run: rm -rf ~/www update-demo.yaml
