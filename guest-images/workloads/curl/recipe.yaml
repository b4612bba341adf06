tags:
  docker.io/curlimages/curl: &tags 'latest|7\.[6-8]\d\.[01]|8\.[12]?\d\.[01]'
  quay.io/curl/curl: *tags
  docker.io/alpine/curl: *tags
packages: [curl, ca-certificates]
entrypoint: [/entrypoint.sh]
cmd: [curl]
user: curl_user
workdir: /home/curl_user
