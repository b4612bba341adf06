preloaded: docker.io/library/busybox:1.36
tags:
  docker.io/library/busybox: 'latest|glibc|musl|uclibc|(stable|1|1\.(29|3[0-8])(\.[0-4])?)(-(glibc|musl|uclibc))?'
  registry.k8s.io/busybox: latest
  k8s.gcr.io/busybox: latest
