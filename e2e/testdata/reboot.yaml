format: 1
id: reboot
title: Down and up again
setup:
  - run: cp /proc/sys/kernel/random/boot_id first-boot; kubectl create configmap kept
steps:
  - id: reboot
    title: Reboot
    text: Reboot the node.
    do:
      - run: sudo reboot
    verify:
      - run: '! cmp -s first-boot /proc/sys/kernel/random/boot_id && cp /proc/sys/kernel/random/boot_id second-boot'
      - run: kubectl get configmap kept
  - id: poweroff
    title: Switch off
    text: Switch the node off.
    do:
      - run: sudo poweroff
    verify:
      - run: '! cmp -s second-boot /proc/sys/kernel/random/boot_id'
      - run: kubectl get configmap kept
