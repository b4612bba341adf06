preloaded: registry.k8s.io/e2e-test-images/agnhost:2.53
tags:
  registry.k8s.io/e2e-test-images/agnhost: &tags '2\.[1-6]?\d(\.\d)?'
  k8s.gcr.io/e2e-test-images/agnhost: *tags
