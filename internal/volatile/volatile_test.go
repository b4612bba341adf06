package volatile

import "testing"

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"update-demo-5c5f8cc7f-4dfzb    0/1   2 (65s ago)   3m5s": "update-demo-<hash>-<id>    0/1   2   <age>",
		"pod-template-hash=68767f84f6\n":                          "pod-template-hash=<hash>\n",
		`generateName: web-68767f84f6-`:                           `generateName: web-<hash>-`,
		`read udp 10.10.10.180:48677->10.10.10.3:53: i/o timeout`: `read udp <ip>:<port>-><ip>:<port>: i/o timeout`,
		`10.10.10.180:48677-\u003e10.10.10.3:53`:                  `<ip>:<port>-\u003e<ip>:<port>`,
		"dial tcp [::1]:8080, localhost:8001 or fe80::1.":         "dial tcp [<ip>]:<port>, localhost:<port> or <ip>.",
		logged: "I<time> helper.go] \"Request Body\" body=\"\"\n",
		`creationTimestamp: "2027-01-02T09:19:14Z"`:              `creationTimestamp: "<time>"`,
		"Start Time: Sat, 02 Jan 2027 09:19:14 +0000":            "Start Time: <time>",
		"web_default(0f8fad5b-d9cb-469f-a165-70867728950e)":      "web_default(<uid>)",
		"containerd://0123456789abcdef0123 sha256:0123456789abc": "containerd://<hash> sha256:<hash>",
		"localhost port 8001 after 0 ms":                         "localhost port <port> after <age>",
		"bash: line 12: x: command not found":                    "bash: x: command not found",
	} {
		if got := Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{notFound, invalid, noFlag, history, "agnhost:2.53 nginx:1.16.1 v1.37.2 " +
		"extensions/v1beta1 web-https --- cpu: 200m", "revision 1, 25%, --to-revision=3"} {
		if got := Mask(text); got != text {
			t.Errorf("Mask(%q) = %q", text, got)
		}
	}
}

func TestNamesOfOneGuestAreToldFromChosenOnes(t *testing.T) {
	for _, c := range []struct {
		name           string
		pod, inCommand bool
	}{
		{"web-5c5f8cc7f-4dfzb", true, true},
		{"web-5c5f8cc7f", false, true},
		{"backup-29340310", false, true},
		{"pod-template-hash=5c5f8cc7f", false, true},
		{"10.244.0.7", false, true},
		{"localhost:31234", false, true},
		{"update-demo", false, false},
		{"web-33333", false, false},
		{"--timeout=30s 127.0.0.1:8001", false, false},
	} {
		if IsPodName(c.name) != c.pod || InCommand(c.name) != c.inCommand {
			t.Errorf("%s: a pod's name: %t, in a command: %t", c.name, IsPodName(c.name), InCommand(c.name))
		}
	}
}

// What kubectl printed.
const (
	invalid  = "The Deployment \"update-demo\" is invalid: \n* spec.selector: Required value\n"
	noFlag   = "error: unknown flag: --generator\nSee 'kubectl run --help' for usage.\n"
	logged   = "I0102 09:20:36.000015    2901 helper.go:105] \"Request Body\" body=\"\"\n"
	notFound = "Error from server (NotFound): deployments.apps \"update-demo\" not found\n"
	history  = "deployment.apps/update-demo \nREVISION  CHANGE-CAUSE\n2         <none>\n3         <none>\n\n"
)
