id: recording
title: A lab whose work is done in other shells
steps:
  - id: watch
    title: Leave a watch running
    text: Watch the ConfigMaps in a second terminal.
    do:
      - run: kubectl get configmaps -w
        timeout: 5s
        expect:
          exit: timeout
          stdout: {contains: kube-root-ca.crt}
  - id: root
    title: Work as root
    text: Ask `crictl` as root for its version.
    do:
      - run: sudo crictl version
        expect:
          stdout: {contains: containerd}
