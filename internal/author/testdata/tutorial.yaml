format: 1
id: tutorial
title: Scaling, quickly
todo:
  - Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
  - |-
    These may be commands, and were not taken as actions. Add any that is to be run:
    kubectl get pods
text: |
  This page uses `kubectl get pods` a lot.

  **Background**

  Pods come and go.
images:
  - nginx:1.27
steps:
  - id: create
    title: Create
    text: |
      ```console
      $ kubectl create deployment web \
      >   --image=nginx:1.27
      deployment.apps/web created

      # and then
      $ kubectl get pods
      NAME                   READY   STATUS    RESTARTS   AGE
      web-5c5f8cc7f-4dfzb    1/1     Running   0          12s
      ```
    do:
      - run: |-
          kubectl create deployment web \
            --image=nginx:1.27
        expect:
          output:
            contains: deployment.apps/web created
      - run: kubectl get pods
        within: 1m
        expect:
          output:
            matches: (?m)^web-\S+\s.*Running
  - id: look-closer
    title: Look closer
    text: |
      ```shell
      kubectl logs web-5c5f8cc7f-4dfzb
      ```

      The output is similar to this:

      ```
      listening on 10.244.0.7:80
      ```

      ```
      zain@solo:~$ cat > note.txt <<EOF
      > it's here
      > EOF
      zain@solo:~$ kubectl scale deployment/nope --replicas=2
      Error from server (NotFound): deployments.apps "nope" not found
      ```
    do:
      - run: kubectl logs web-5c5f8cc7f-4dfzb
        todo: This names a pod or an address that will differ. Look it up with $(…), or select by label.
        within: 1m
      - run: |-
          cat > note.txt <<EOF
          it's here
          EOF
      - run: kubectl scale deployment/nope --replicas=2
        expect:
          exit: nonzero
          output:
            contains: Error from server (NotFound)
  - id: look-closer-2
    title: Look closer
    text: |
      ```yaml title="svc.yaml"
      apiVersion: v1
      kind: Service
      ```

      ```sh
      kubectl apply -f svc.yaml
      ```

      ```sh
      service/web created
      ```

      **Summary**

      That is all.
    do:
      - write: svc.yaml
        content: |
          apiVersion: v1
          kind: Service
      - run: kubectl apply -f svc.yaml
        expect:
          output:
            contains: service/web created
