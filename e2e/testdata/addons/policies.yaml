format: 1
id: policies
# The first probe may come before nginx listens. One that a policy stopped would time out.
errors: ['Readiness probe failed: .* connection refused']
setup:
  - write: pods.yaml
    content: |
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {app: web}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
          - name: nginx
            image: nginx
            readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 30}
      ---
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {selector: {app: web}, ports: [{port: 80}]}
      ---
      apiVersion: v1
      kind: Pod
      metadata: {name: client}
      spec:
        terminationGracePeriodSeconds: 0
        containers: [{name: shell, image: "busybox:1.36", command: [sleep, infinity]}]
      ---
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: web-for-friends}
      spec:
        podSelector: {matchLabels: {app: web}}
        ingress: [{from: [{podSelector: {matchLabels: {role: friend}}}], ports: [{port: 80}]}]
      ---
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: only-dns}
      spec:
        podSelector: {matchLabels: {confined: "yes"}}
        policyTypes: [Egress]
        egress:
          - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
            ports: [{port: 53, protocol: UDP}]
  # The kubelet's probes get through.
  - run: kubectl apply -f pods.yaml && kubectl wait --for=condition=Ready pod/web pod/client --timeout=4m
  - run: web=$(kubectl get pod web -o jsonpath='{.status.podIP}')
steps:
  - id: ingress
    do:
      - run: kubectl label pod client role=friend
      - run: kubectl exec client -- wget -qO- -T 5 web
        within: 2m
        expect: {stdout: {contains: Welcome to nginx}}
      - run: kubectl label pod client role-
      - run: kubectl exec client -- sh -c "wget -qO- -T 2 web || wget -qO- -T 2 $web"
        within: 1m
        expect: {exit: 1, stderr: {matches: '(?s)timed out.*timed out'}}
  # The kubelet reports a pod's address only after its container has started.
  - id: first-connection
    do:
      - run: |
          kubectl run confined --image=busybox:1.36 --restart=Never --labels=role=friend,confined=yes -- \
            sh -c "wget -qO- -T 2 $web; nslookup -type=a web.default.svc.cluster.local"
          kubectl run friend --image=busybox:1.36 --restart=Never --labels=role=friend -- wget -qO- -T 30 web
      - run: kubectl get pod confined friend
        within: 3m
        expect: {assert: "rows.all(row, row.STATUS == 'Completed')"}
      - run: kubectl logs confined
        expect: {stdout: {contains: [timed out, web.default.svc.cluster.local], lacks: Welcome}}
      - run: kubectl logs friend
        expect: {stdout: {contains: Welcome to nginx}}
  - id: no-policy
    do:
      - run: kubectl delete networkpolicy --all
      - run: kubectl exec client -- wget -qO- -T 5 web
        within: 1m
        expect: {stdout: {contains: Welcome to nginx}}
