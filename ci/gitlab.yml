# Include this in a course's .gitlab-ci.yml, and set LAB_SOURCE to the git URL of your copy
# of lab. The runner must be privileged and have /dev/kvm.
labs:
  image: golang:1.26-trixie
  interruptible: true
  timeout: 90m
  variables:
    LAB_REF: main
  script:
    - git init --quiet .lab/source
    - git -C .lab/source fetch --quiet --depth 1 -- "${LAB_SOURCE:?set it to the git URL of lab}" "$LAB_REF"
    - git -C .lab/source checkout --quiet FETCH_HEAD
    - GOTOOLCHAIN=auto .lab/source/ci/course.sh prepare
    - GOTOOLCHAIN=auto .lab/source/ci/course.sh run
  # This also runs when the job is cancelled.
  after_script:
    - .lab/source/ci/course.sh teardown
  # Images only. Keys and the saved cluster are in .lab/state, which never leaves the runner.
  cache:
    # Not LAB_REF, which may hold a slash: some runners refuse that in a key.
    key: lab-images-$LAB_KUBERNETES
    when: always
    paths:
      - .lab/cache/parts/image-*/
  artifacts:
    when: always
    paths:
      - lab-results/
    reports:
      junit: lab-results/*.junit.xml
