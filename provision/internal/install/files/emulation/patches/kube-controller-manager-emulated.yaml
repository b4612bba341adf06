spec:
  containers:
    - name: kube-controller-manager
      env:
        - {name: GOGC, value: "400"}
        - {name: GOMAXPROCS, value: "1"}
      # Each probe is a TLS handshake, and kubeadm asks for one every second.
      startupProbe: {initialDelaySeconds: 2, periodSeconds: 2}
      livenessProbe: {periodSeconds: 60}
