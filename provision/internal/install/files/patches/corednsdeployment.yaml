spec:
  template:
    spec:
      containers:
        - name: coredns
          # Starting again is the last thing that a starved process needs, so it is given an hour.
          livenessProbe: {timeoutSeconds: 60, failureThreshold: 360}
