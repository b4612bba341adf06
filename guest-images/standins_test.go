package guestimages

import "testing"

func TestPlausibleReferences(t *testing.T) {
	for want, references := range map[bool][]string{
		true: {
			"nginx", "nginx:1.7.9", "nginx:1.9.1", "nginx:1.14.2", "nginx:1.25", "nginx:alpine", "nginx:stable-alpine",
			"nginx:1.21.6-alpine", "docker.io/nginx:1.27-bookworm", "busybox:1.28", "busybox:1.28.4", "busybox:1.31.0",
			"busybox:stable-musl", "httpd:2.4.41-alpine", "httpd:2.4", "redis:7", "redis:6.2-alpine", "redis:5.0.4",
			"python:3.12-slim", "python:3.6-alpine", "perl:5.34.0", "postgres:16-alpine", "postgres:9.6", "alpine:3.20",
			"debian:bookworm-slim", "ubuntu:22.04", "nicolaka/netshoot", "curlimages/curl:8.5.0",
			"registry.k8s.io/pause:3.9", "registry.k8s.io/e2e-test-images/agnhost:2.39",
			"registry.k8s.io/e2e-test-images/jessie-dnsutils:1.3", "radial/busyboxplus:curl",
		},
		false: {
			"nginx:1.91", "nginx:1.161", "nginx:1.99", "nginx:2.0", "nginx:1.25.99", "nginx:doesnotexist", "nginx:v2",
			"nginx:lastest", "ngnix", "acme/nginx", "quay.io/library/nginx", "busybox:1.888", "redis:99", "httpd:2.5",
			"debian:22.04", "memcached", "", "nginx:",
			"nginx@sha256:0000000000000000000000000000000000000000000000000000000000000000",
		},
	} {
		for _, reference := range references {
			if Plausible(reference) != want {
				t.Errorf("Plausible(%q) is %t", reference, !want)
			}
		}
	}
}

func TestWhichStandInALabGets(t *testing.T) {
	for reference, want := range map[string]string{
		"busybox": "busybox", "busybox:1.29": "busybox", "busybox:odd": "busybox", "busybox:1.28.4": "busybox-1.28",
		"localhost:5000/acme/nginx:odd": "nginx", "ubuntu:odd": "debian", "tutum/dnsutils": "netshoot",
		"memcached:1.6": "", "nginx@sha256:00": "",
	} {
		if got, ok := StandInFor(reference); got != want || ok != (want != "") {
			t.Errorf("%s gets %q, want %q", reference, got, want)
		}
	}
	for _, name := range StandInNames() {
		if got, _ := StandInFor(name); got != name {
			t.Errorf("`from: %s` gets %q", name, got)
		}
	}
}
