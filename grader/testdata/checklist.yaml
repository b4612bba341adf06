id: checklist
title: A lab on which to go wrong in each way
images: ['nginx:1.24', 'nginx:1.25', busybox]
steps:
  - id: create
    title: Make a Deployment
    text: Make a Deployment `web` with 2 pods of `nginx:1.24`, and give it the change cause `first version`.
    do:
      - run: kubectl create deployment web --image=nginx:1.24 --replicas=2
      - run: kubectl annotate deployment web kubernetes.io/change-cause='first version'
    verify:
      - goal: Two pods of `web` are available
        run: kubectl get deployment web -o json
        within: 2m
        expect:
          assert: [json.spec.replicas == 2, json.status.availableReplicas == 2]
      - run: kubectl rollout history deployment/web
        within: 2m
        expect:
          assert: rows[size(rows) - 1]['CHANGE-CAUSE'] == 'first version'
    explanation: A Deployment keeps its pods through a *ReplicaSet*.
  - id: update
    title: Change its image
    text: Move `web` to `nginx:1.25`.
    hints: [Look at kubectl set.]
    do:
      - run: kubectl set image deployment/web nginx=nginx:1.25
    verify:
      - goal: Every pod runs the new image
        run: kubectl get rs -l app=web -o wide
        within: 2m
        expect:
          assert: rows.exists(r, r.IMAGES == 'nginx:1.25' && r.READY == '2')
    explanation: The old ReplicaSet stays, with no pods.
  - id: serve
    title: Serve it
    text: Give `web` a Service of that name on port 80.
    do:
      - run: kubectl expose deployment web --port=80
    verify:
      - run: kubectl get service web -o jsonpath='{.spec.ports[0].port}'
        within: 2m
        expect: {stdout: {equals: "80"}}
    explanation: A Service finds its pods by their labels.
  - id: last
    title: Tidy up
    text: Delete the Service.
    do:
      - run: kubectl delete service web
    verify:
      - run: kubectl get service web
        expect: {exit: 1}
    explanation: The Deployment is still there.
