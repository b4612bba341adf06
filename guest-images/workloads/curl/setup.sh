# shellcheck shell=bash
add_user curl_user 100 102 /home/curl_user
chmod +x entrypoint.sh
trust_certificates
echo "CURL_VERSION=$(version_of curl)" >>"$OUT/env"
