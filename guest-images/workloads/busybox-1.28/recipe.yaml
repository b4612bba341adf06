# Tutorials ask for these versions because their nslookup tries the search domains on a name that has a dot.
tags:
  docker.io/library/busybox: '1\.2[1-8](\.[0-4])?(-(glibc|musl|uclibc))?'
cmd: [sh]
