id: other-ways
images: [registry.k8s.io/pause:3.10]
steps:
  - id: create
    do:
      - run: kubectl create deployment web --image=registry.k8s.io/pause:3.10
        expect: {stdout: {equals: deployment.apps/web created}}
  - id: scale
    do:
      - run: kubectl scale deployment/web --replicas=2
      - run: kubectl get deployment web -o jsonpath='{.spec.replicas}'
        expect: {stdout: {equals: "2"}}
  - id: refuse
    do:
      - run: kubectl patch deployment web -p '{"spec":{"replicas":-1}}'
        expect:
          exit: 1
          stderr: {contains: must be greater than or equal to 0}
  - id: look
    do:
      - run: kubectl get rs -o yaml
        expect: {stdout: {contains: "kind: Deployment"}}
  - id: parts
    do:
      - run: kubectl set resources deployment/web --limits=memory=1Gi
      - run: kubectl label deployment web tier=front
    verify:
      - run: kubectl get deployment web -o yaml
        points: 1
        expect:
          assert: quantity(yaml.spec.template.spec.containers[0].resources.limits.memory) == quantity('1024Mi')
      - run: kubectl get deployment web -o json
        points: 2
        expect: {assert: json.metadata.labels.tier == 'front'}
      - run: kubectl get nodes -o name
        capture: {node: 'node/(.+)'}
    ask:
      - {id: pods, prompt: "How many pods does it want?", points: 1, answer: {number: 2}}
      - {id: kind, prompt: "What owns the pods?", points: 1, choices: [Deployment, ReplicaSet], answer: {choice: ReplicaSet}}
      - {id: where, prompt: "Which node do they run on?", points: 1, answer: {assert: answer == vars.node}}
