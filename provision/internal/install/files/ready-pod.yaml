apiVersion: v1
kind: Pod
metadata:
  name: lab-ready
spec:
  restartPolicy: Never
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  containers:
    - name: resolve
      image: busybox:1.36
      command:
        - sh
        - -c
        - until nslookup -type=a -timeout=1 -retry=1 kubernetes.default.svc.cluster.local; do sleep 0.5; done
