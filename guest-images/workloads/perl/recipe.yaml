tags:
  docker.io/library/perl: 'latest|slim|(stable|5|5\.([23][02468]|4[024])(\.[0-5])?)(-slim)?(-threaded)?(-DISTRO)?'
packages: [perl, perl-base, perl-modules-5.40, libperl5.40, netbase]
cmd: [perl, -de0]
workdir: /usr/src/app
