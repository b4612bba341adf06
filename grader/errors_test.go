package grader

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
)

const (
	invalid = "The Deployment \"update-demo\" is invalid: \n* spec.selector: Required value\n"
	applied = "Warning: resource deployments/update-demo was previously managed with 'kubectl apply'.\n"
	noFlag  = "error: unknown flag: --generator\nSee 'kubectl run --help' for usage.\n"
	logged  = "I0102 09:20:36.000015    2901 helper.go:105] \"Request Body\" body=\"\"\n"
)

func wantErrors(t *testing.T, p *tape, want ...string) {
	t.Helper()
	var got []string
	for _, e := range p.Grade(&p.Transcript).Errors {
		got = append(got,
			fmt.Sprintf("%s %s %t %.14s (%d)", e.Step, e.Origin, e.Expected, e.Text, strings.Count(e.Text, "\n")+1))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestErrorsOfCommands(t *testing.T) {
	p := scripted(t,
		`errors: [odd], do: [{run: a, expect: {exit: 1, stderr: {contains: Required value}}}, {run: b, `+
			`expect: {exit: 1}}, `+
			`{run: c, expect: {stderr: {contains: NotFound}}}, {run: d, within: 9s}, {run: e 2>&1}]`)
	p.add(transcript.Do, "a", 1, 1, "", applied+logged+"\tAccept: x\n"+invalid+notFound)
	p.add(transcript.Do, "b", 1, 1, "", noFlag)
	p.add(transcript.Do, "c", 1, 1, "", notFound)
	p.add(transcript.Do, "d", 1, 127, "", "bash: d: command not found\n")
	p.add(transcript.Do, "d", 2, 0, "error: only output\n", "No resources found\nsomething\nodd\n")
	p.add(transcript.Do, "e 2>&1", 1, 0, stalled+notFound, "")
	p.add(transcript.Probe, "f", 1, 1, "", notFound)
	wantErrors(t, p,
		"s1 client false Warning: resou (1)", "s1 server true The Deployment (2)", "s1 server false Error from ser (1)",
		"s1 client true error: unknown (2)", "s1 server false Error from ser (1)",
		"s1 shell true bash: d: comma (1)", "s1 shell true something\nodd (2)", "s1 server false Error from ser (1)")
}

func TestErrorsOfAPerson(t *testing.T) {
	p := person(t,
		`do: [{run: kubectl scale x, solution_only: true, expect: {exit: 1, stderr: {contains: not found}}}]`)
	p.typed("kubctl", "bash: kubctl: command not found\n")
	p.typed("k scale x; k run", notFound+noFlag, call("kubectl scale x", 1, "", notFound),
		call("kubectl run", 1, "", noFlag))
	p.typed("echo 'error: made up'", "error: made up\n")
	p.add(transcript.CatchUp, "kubectl scale x", 1, 1, "", notFound)
	wantErrors(t, p, "s1 shell false bash: kubctl:  (1)", "s1 server true Error from ser (1)",
		"s1 client false error: unknown (2)")
}

func TestErrorsOfTheCluster(t *testing.T) {
	p := scripted(t, `do: [{run: x, expect: {stdout: {contains: [ErrImagePull, demo]}}}]`, `do: [{run: x}]`)
	observe := func(step string, lines ...string) {
		p.step = step
		p.tries(transcript.Observe, "observe", strings.Join(lines, "\n"))
	}
	line := func(kind, uid, source, reason, message string) string {
		return fmt.Sprintf(`{"kind":%q,"uid":%q,"object":"default/pod/demo","source":%q,"reason":%q,"message":%q}`,
			kind, uid, source, reason, message)
	}
	boot, pull := line("event", "1", "kubelet", "Rebooted", "at boot"), line("waiting", "2", "", "ErrImagePull",
		"no image")
	observe("", boot)
	observe("s1", boot, pull, "damaged", line("waiting", "3", "", "ContainerCreating", ""),
		line("event", "4", "default-scheduler", "FailedScheduling", "demo waits"))
	p.do("x", "demo ErrImagePull")
	observe("s2", boot, pull, line("waiting", "2", "", "ImagePullBackOff", "backing off"))
	wantErrors(t, p, "s1 kubelet true no image (1)", "s1 controller false demo waits (1)",
		"s2 kubelet true backing off (1)")
}

func TestKubeSystemsEventsAreNobodysErrorsUnlessTheLabNamesThem(t *testing.T) {
	const line = `{"kind":"event","uid":"%d","object":%q,"source":"kubelet","reason":%q,"message":"event %[1]d"}`
	const mine = "s1 kubelet %t event 3 (1)"
	for step, want := range map[string][]string{
		`do: [{run: x}]`:                               {fmt.Sprintf(mine, false)},
		`do: [{run: x -n kube-system}]`:                {fmt.Sprintf(mine, false)},
		`do: [{run: x}], errors: [Unhealthy]`:          {fmt.Sprintf(mine, true)},
		`do: [{run: x}], errors: [pod/coredns]`:        {"s1 kubelet true event 1 (1)", fmt.Sprintf(mine, false)},
		`do: [{run: x -n kube-system}], errors: [Off]`: {"s1 kubelet true event 2 (1)", fmt.Sprintf(mine, false)},
	} {
		p := scripted(t, step)
		var lines []string
		for i, event := range [][2]string{
			{"kube-system/pod/kube-apiserver-solo", "Unhealthy"},
			{"kube-system/pod/coredns-7d764666f9-x2x9q", "Unhealthy"},
			{"kube-system/pod/kube-apiserver-solo", "BackOff"},
			{"default/pod/etcd-0", "Unhealthy"},
		} {
			lines = append(lines, fmt.Sprintf(line, i, event[0], event[1]))
		}
		p.tries(transcript.Observe, "observe", strings.Join(lines, "\n"))
		wantErrors(t, p, want...)
	}
}

func TestInformationIsNobodysError(t *testing.T) {
	const progress = "Cloning into 'copy'...\ndone.\n"
	const podsLog = "E0102 09:20:36.000015       1 run.go:72] \"command failed\"\n"
	p := person(t, `do: [{run: x}]`)
	p.typed("git clone a copy", progress, call("git clone a copy", 0, "", progress))
	p.typed("git clone a b", progress, call("git clone a b", 130, "", progress))
	p.typed("k logs x", podsLog, call("kubectl logs x", 0, podsLog, ""))
	p.typed("k get x -v=8", "", call("kubectl get x -v=8", 1, "", logged+"Loading.\n"+notFound))
	p.typed("git fetch", "", call("git fetch", 0, "", "unable to read a ref\n"))
	p.typed("git push", "", call("git push", 1, "", "nothing doing\n"))
	wantErrors(t, p, "s1 server false Error from ser (1)", "s1 client false unable to read (1)",
		"s1 client false nothing doing (1)")
}

func TestRebootsOwnWarningsAreNobodysErrors(t *testing.T) {
	p := scripted(t, `do: [{run: x}]`, `do: [{run: x}]`, `do: [{run: x}]`)
	var lines []string
	observe := func(step string, events ...[3]string) {
		for _, e := range events {
			const line = `{"kind":"event","uid":"%d","object":%q,"source":"kubelet","reason":%q,"message":%q}`
			lines = append(lines, fmt.Sprintf(line, len(lines), e[0], e[1], e[2]))
		}
		p.step = step
		p.tries(transcript.Observe, "observe", strings.Join(lines, "\n"))
	}
	const node = "node/solo"
	observe("s1",
		[3]string{node, "InvalidDiskCapacity", "invalid capacity 0 on image filesystem"},
		[3]string{
			"default/pod/web", "FailedMount", "failed to sync configmap cache: timed out waiting for the condition",
		},
		[3]string{"default/pod/web", "FailedMount", "no such secret"},
		[3]string{"node/solo", "Rebooted", "Node solo has been rebooted"})
	observe("s2", [3]string{node, "ImageGCFailed", "still starting"})
	observe("s3", [3]string{node, "ImageGCFailed", "broken"})
	wantErrors(t, p, "s1 kubelet false no such secret (1)", "s3 kubelet false broken (1)")
}
