format: 1
id: storage
cluster: {addons: [storage]}
steps:
  - id: claim
    do:
      - write: claim.yaml
        content: |
          apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: notes}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 10Mi}}
      - write: pod.yaml
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: writer}
          spec:
            restartPolicy: Never
            containers:
              - name: shell
                image: busybox:1.36
                command: [sh, -c, 'echo visited >>/notes/log; cat /notes/log']
                volumeMounts: [{name: notes, mountPath: /notes}]
            volumes: [{name: notes, persistentVolumeClaim: {claimName: notes}}]
      - run: kubectl apply -f claim.yaml -f pod.yaml
      - run: kubectl wait --for=jsonpath='{.status.phase}'=Succeeded pod/writer --timeout=4m
      - run: kubectl get pvc notes -o json
        expect: {assert: "json.status.phase == 'Bound' && json.spec.storageClassName == 'local-path'"}
  - id: outlives-its-pod
    do:
      - run: kubectl replace --force -f pod.yaml
      - run: kubectl wait --for=jsonpath='{.status.phase}'=Succeeded pod/writer --timeout=4m >/dev/null && kubectl logs writer
        expect: {stdout: {equals: "visited\nvisited"}}
  - id: goes-with-its-claim
    do:
      - run: kubectl delete -f pod.yaml -f claim.yaml
      - run: kubectl get pv -o name; sudo ls /opt/local-path-provisioner
        within: 3m
        expect: {stdout: {equals: ""}}
