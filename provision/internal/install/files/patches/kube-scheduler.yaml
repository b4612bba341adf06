spec:
  containers:
    - name: kube-scheduler
      # Starting again is the last thing that a starved process needs, so it is given an hour.
      startupProbe: {timeoutSeconds: 60, failureThreshold: 1800}
      livenessProbe: {timeoutSeconds: 60, failureThreshold: 360}
