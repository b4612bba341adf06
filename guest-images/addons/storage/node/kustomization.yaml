resources: [upstream/local-path-storage.yaml]
patches:
  - patch: |
      apiVersion: storage.k8s.io/v1
      kind: StorageClass
      metadata:
        name: local-path
        annotations: {storageclass.kubernetes.io/is-default-class: "true"}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: local-path-provisioner, namespace: local-path-storage}
      spec:
        template:
          spec:
            tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
            containers:
              - name: local-path-provisioner
                env: [{name: GOMAXPROCS, value: "1"}]
                startupProbe: {initialDelaySeconds: 0, periodSeconds: 2, timeoutSeconds: 60, failureThreshold: 1800}
                livenessProbe: null
                readinessProbe: null
