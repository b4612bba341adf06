tags:
  docker.io/library/debian: 'latest|(stable|testing|sid|stretch|buster|bullseye|bookworm|trixie|(9|1[0-3])(\.1?\d)?)(-slim)?'
  docker.io/library/ubuntu: 'latest|rolling|xenial|bionic|focal|jammy|noble|(1[4-9]|2[0-6])\.(04|10)'
whole_root: true
packages: [apt]
cmd: [bash]
