spec:
  template:
    spec:
      containers:
        - name: coredns
          # It is slower to start than its first readiness probe, and the second is ten seconds later.
          startupProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 1, failureThreshold: 3600}
