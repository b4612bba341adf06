tags:
  docker.io/nicolaka/netshoot: 'latest|v0\.1?\d'
  docker.io/radial/busyboxplus: curl
  docker.io/tutum/dnsutils: latest
  gcr.io/kubernetes-e2e-test-images/dnsutils: '1\.[0-3]'
  registry.k8s.io/e2e-test-images/jessie-dnsutils: &tags '1\.[0-7]'
  k8s.gcr.io/e2e-test-images/jessie-dnsutils: *tags
packages:
  [bind9-dnsutils, bind9-host, ca-certificates, curl, iperf3, iproute2, iputils-ping, jq, mtr-tiny, net-tools, netbase,
   netcat-openbsd, nftables, openssl, socat, strace, tcpdump, wget]
cmd: [bash]
workdir: /root
