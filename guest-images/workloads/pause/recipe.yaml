preloaded: registry.k8s.io/pause:3.10
tags:
  registry.k8s.io/pause: &tags 'latest|[12]\.0|3\.(\d|10)(\.[12])?'
  k8s.gcr.io/pause: *tags
