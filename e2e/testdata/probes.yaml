id: probes
steps:
  - id: elsewhere
    do: [{run: kubectl create configmap made}]
    verify:
      - run: kubectl get configmap made
      - run: sudo kubectl get configmap made
      - run: kubectl --kubeconfig ~/.kube/config config view --minify -o jsonpath='{..namespace}'
        expect: {stdout: {equals: kube-public}}
  - id: spoilt
    verify:
      - run: kubectl get configmap made -o name
        expect: {stdout: {equals: configmap/made}}
  - id: renewed
    verify:
      - run: grep -F "$(sudo grep client-key-data /etc/kubernetes/admin.conf)" "$KUBECONFIG" | wc -l
        expect: {stdout: {equals: "1"}}
      - run: kubectl get configmap made
