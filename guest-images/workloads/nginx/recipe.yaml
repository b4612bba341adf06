preloaded: docker.io/library/nginx:latest
tags:
  docker.io/library/nginx: 'latest|alpine|perl|(stable|mainline|1|1\.([7-9]|[12]\d|3[01])(\.1?\d)?)(-perl|-DISTRO)?'
