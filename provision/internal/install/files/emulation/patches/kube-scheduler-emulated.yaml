spec:
  containers:
    - name: kube-scheduler
      env:
        - {name: GOGC, value: "400"}
        - {name: GOMAXPROCS, value: "1"}
      # Each probe is a TLS handshake, and kubeadm asks for one every second.
      startupProbe: {initialDelaySeconds: 2, periodSeconds: 2}
      readinessProbe: {periodSeconds: 30}
      livenessProbe: {periodSeconds: 60}
