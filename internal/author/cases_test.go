package author

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/lab/labs"
)

// In these tests ´ stands for a backtick, which a raw string cannot hold.
func withBackticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

func fenced(label string, lines ...string) string {
	return "\n´´´" + label + "\n" + strings.Join(lines, "\n") + "\n´´´\n"
}

func drafted(t *testing.T, text string) *labs.Lab {
	t.Helper()
	lab, err := FromMarkdown("x.md", []byte(withBackticks(text)))
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

// outline has a line for each action, with its claims.
func outline(actions []labs.Action) []string {
	var lines []string
	for _, a := range actions {
		line := a.Command()
		if a.Background != "" {
			line += " &"
		}
		if a.Expect != nil {
			for _, claim := range a.Expect.Output.Contains {
				line += " => " + claim
			}
			for _, pattern := range a.Expect.Output.Matches {
				line += fmt.Sprintf(" => /%s/", pattern)
			}
			if a.Expect.Exit.Kind == labs.ExitNonzero {
				line += " (fails)"
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func todosOf(lab *labs.Lab) string {
	todos := slices.Clone(lab.Todo)
	for _, step := range lab.Steps {
		todos = append(todos, step.Todo...)
	}
	for _, a := range slices.Concat(actionLists(lab)...) {
		todos = append(todos, a.Todo...)
	}
	return strings.Join(todos, "\n")
}

const podManifest = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: cook"

var textCases = []struct {
	name, text string
	do, also   []string // of all steps
	todo       []string // each is in some todo
}{
	{
		name: "marks after fences",
		text: "One.\n\n´´´bash\nkubectl create ns a\n´´´{{exec}}\n\nNow look in it.\n\n´´´plain\n" +
			"kubectl get all -n a\n" +
			"´´´{{exec interrupt}}\n\nAnd:\n\n´´´\nkubectl get ns´´´{{copy}}\n\nThe end.",
		do: []string{"kubectl create ns a", "kubectl get all -n a", "kubectl get ns"},
	},
	{
		name: "marks after inline code",
		text: "Type ´hostname´{{exec}}, open ´/etc/hosts´{{copy}}, and then:\n" + fenced("sh", "kubectl get ns"),
		do:   []string{"hostname", "kubectl get ns"},
	},
	{
		name: "a mark for the second host",
		text: "´´´\nuptime\n´´´{{execute HOST2}}\n",
		todo: []string{"one node, so it was left out:\nuptime"},
	},
	{
		name: "prompts",
		text: fenced("bash", "desk $ kubectl get ns a") + fenced("", "[me@desk ~]# kubectl get ns b") +
			fenced("text", "controlplane:~$ kubectl get ns c") + fenced("ruby", "% kubectl get ns d") +
			fenced("", "# kubectl get ns e", "No resources found") + fenced("powershell", `PS C:\> kubectl get ns f`),
		do: []string{
			"kubectl get ns a", "kubectl get ns b", "kubectl get ns c", "kubectl get ns d", "kubectl get ns e",
			"kubectl get ns f",
		},
	},
	{
		name: "prompts with arrows",
		text: fenced("", "box ~ ➜  k get ns a", "", "box app on main ✖ k get ns b") +
			fenced("", "➜  app git:(main) ✗ k get ns c", "➜  sudo ls /root"),
		do: []string{"k get ns a", "k get ns b", "k get ns c", "sudo ls /root"},
	},
	{
		name: "a bare prompt in a pod",
		text: fenced("", "$ kubectl exec -it cook -- sh", "# touch /a", "# exit", "$ ls"),
		do:   []string{"kubectl exec cook -- sh -c 'touch /a'", "ls"},
	},
	{
		name: "code to the left of its fence",
		text: "1. Look.\n   ´´´sh\nls /a\n   ´´´\n2. Again: ´ls /b´\n",
		do:   []string{"ls /a", "ls /b"},
	},
	{
		name: "a command that is commented out",
		text: fenced("sh", "# kubectl delete ns a", "kubectl get ns"),
		do:   []string{"kubectl get ns"},
	},
	{
		name: "output among commands",
		text: fenced("bash", "kubectl create deployment test --image=nginx", "deployment.apps/test created", "",
			"kubectl get deployments", "NAME   READY   AGE", "test   0/1     2s", "",
			"kubectl auth can-i get pods", "yes", "wait for the pod to start"),
		do: []string{
			"kubectl create deployment test --image=nginx => deployment.apps/test created",
			`kubectl get deployments => /(?m)^test\s/`, "kubectl auth can-i get pods",
		},
		todo: []string{"\nwait for the pod to start"},
	},
	{
		name: "output that another cluster or version printed",
		text: fenced("console", "$ kubectl get nodes", "NAME       STATUS   VERSION", "minikube   Ready    v1.18.0",
			"$ kubectl create deployment a --image=nginx", `deployment "a" created`,
			"$ kubectl scale deployment a --replicas=2", "deployment.extensions/a scaled",
			"$ kubectl logs deployment/a", "started on Monday",
			"$ kubectl get pod b", `Error from server (NotFound): pods "b" not found`),
		do: []string{
			"kubectl get nodes", "kubectl create deployment a --image=nginx", "kubectl scale deployment a --replicas=2",
			"kubectl logs deployment/a", "kubectl get pod b => Error from server (NotFound) (fails)",
		},
	},
	{
		name: "quotes go to the command that prints them",
		text: "**Do**\n\n1. ´kubectl annotate ns a x=y´, ´kubectl get ns a -o yaml´.\n2. ´kubectl get ns´.\n" +
			"3. ´kubectl logs a´ and ´kubectl logs b´.\n\n**Expect**\n\n" +
			"Step 1: ´namespace/a annotated´, as ´notes.md:3-4´ says.\n\nStep 2: ´NAME STATUS AGE´.\n\n" +
			"Step 3: ´hello´.",
		do: []string{
			"kubectl annotate ns a x=y => namespace/a annotated", "kubectl get ns a -o yaml",
			`kubectl get ns => /NAME\s+STATUS\s+AGE/`, "kubectl logs a", "kubectl logs b",
		},
	},
	{
		name: "a manifest under a shell's label",
		text: "## Cook\n" + fenced("bash", "# save as cook.yaml", podManifest, "", "kubectl apply -f cook.yaml"),
		do:   []string{"write cook.yaml", "kubectl apply -f cook.yaml"},
	},
	{
		name: "a command under YAML's label",
		text: fenced("yaml", "kubectl apply -f - <<EOF", podManifest, "EOF "),
		do:   []string{"kubectl apply -f - <<EOF\n" + podManifest + "\nEOF"},
	},
	{
		name: "an editor and then the whole file",
		text: "## Cook\n" + fenced("sh", "nano p.yaml") + fenced("yaml", podManifest) + fenced("sh",
			"kubectl create -f p.yaml"),
		do: []string{"write p.yaml", "kubectl create -f p.yaml"},
	},
	{
		name: "an editor and then part of the file",
		text: "## Cook\n" + fenced("sh", "nano p.yaml") + fenced("yaml", "spec:", "  hostname: a"),
		do:   []string{"nano p.yaml"},
		todo: []string{"wants a terminal", "part of a file"},
	},
	{
		name: "a script to save",
		text: "## Check\n\nSave this as ´check.sh´:\n" + fenced("bash", "#!/bin/bash", "exit 1") + fenced("sh",
			"bash check.sh"),
		do: []string{"write check.sh", "bash check.sh"},
	},
	{
		name: "another way for one command",
		text: fenced("sh", "kubectl create ns a", "kubectl create sa b", "# or", "kubectl create serviceaccount b",
			"kubectl get sa"),
		do:   []string{"kubectl create ns a", "kubectl create sa b", "kubectl get sa"},
		also: []string{"kubectl create ns a", "kubectl create serviceaccount b", "kubectl get sa"},
	},
	{
		name: "a manifest as another way",
		text: "Start it:\n" + fenced("sh", "kubectl run cook --image=nginx") + "\nAlternatively, write it out:\n" +
			fenced("yaml", podManifest) + "\nand apply it:\n" + fenced("sh", "kubectl apply -f cook.yaml"),
		do:   []string{"kubectl run cook --image=nginx"},
		also: []string{"write cook.yaml", "kubectl apply -f cook.yaml"},
	},
	{
		name: "numbered ways",
		text: "## Scale\n\n### Option 1\n" + fenced("sh", "kubectl scale rs a --replicas=2") + "\n### Option 2\n" +
			fenced("sh", "kubectl edit rs a"),
		do:   []string{"kubectl scale rs a --replicas=2"},
		todo: []string{"another way, which was left out:\nkubectl edit rs a"},
	},
	{
		name: "a shell in a pod",
		text: fenced("sh", "kubectl exec -it cook -c oven -- /bin/bash", "cd /tmp", "rm -r 'a b'", "exit", "ls"),
		do:   []string{`kubectl exec cook -c oven -- /bin/bash -c 'cd /tmp` + "\n" + `rm -r '\''a b'\'''`, "ls"},
	},
	{
		name: "a shell in a new pod, which the text never leaves",
		text: fenced("", "$ kubectl run a --rm -ti --image=busybox", "/ # ls /", "bin  dev", "$ ls ~"),
		do:   []string{"kubectl run a --rm --image=busybox -i --restart=Never -- sh -c 'ls /'", "ls ~"},
	},
	{
		name: "a pod's shell that spans steps",
		text: "## In\n" + fenced("sh", "kubectl exec -it cook -- sh") + "## Tidy\n" + fenced("sh", "rm /a",
			"kubectl get pods"),
		do:   []string{"kubectl exec cook -- sh -c 'rm /a'", "kubectl get pods"},
		todo: []string{"never left the shell"},
	},
	{
		name: "a database's prompt",
		text: fenced("sh", "kubectl exec -it db -- psql -U me", "set role admin", "exit"),
		todo: []string{"psql -U me\nset role admin"},
	},
	{
		name: "a shell on another host",
		text: fenced("sh", "ssh root@node01", "sudo -i", "systemctl stop kubelet", "exit", "exit", "kubectl get nodes"),
		do:   []string{"kubectl get nodes"},
		todo: []string{"ssh root@node01\nsudo -i\nsystemctl stop kubelet"},
	},
	{
		name: "another place, by prompt or by prose",
		text: fenced("", "root@worker-2:~# rm /a") + "\nBack on the master, look:\n" + fenced("sh", "ls /b") +
			"\nOn each worker, run:\n" + fenced("sh", "rm /c", "rm /d") + "\nGo back. Inside the pod, run:\n" +
			fenced("sh", "rm /e"),
		do:   []string{"ls /b"},
		todo: []string{"\nrm /a", "\nrm /c", "\nrm /d", "kubectl exec`:\nrm /e"},
	},
	{
		name: "root's shell",
		text: fenced("sh", "sudo -i", "touch /a", "exit", "ls /a"),
		do:   []string{"sudo -H bash -c 'touch /a'", "ls /a"},
	},
	{
		name: "jobs that share a line",
		text: fenced("sh", "kubectl get pods -w & sleep 1; kill %1", "kubectl proxy & sleep 2",
			"curl localhost:8001; kill %1"),
		do: []string{
			"kubectl get pods -w &", "sleep 1", "stop job-1", "kubectl proxy &", "sleep 2", "curl localhost:8001",
			"stop proxy-2",
		},
	},
	{
		name: "what the guest lacks",
		text: fenced("sh", "kubectl cordon worker2", "kubectl apply -f https://example.org/a.yaml",
			"kubectl apply -f b.yaml",
			"terraform plan"),
		do: []string{
			"kubectl cordon worker2", "kubectl apply -f https://example.org/a.yaml", "kubectl apply -f b.yaml",
			"terraform plan",
		},
		todo: []string{"no `worker2`", "cannot fetch https://example.org/a.yaml", "the file b.yaml",
			"no program `terraform`"},
	},
	{
		name: "HTML",
		text: "## A\n<div>\n´´´sh\nkubectl get ns a\n´´´\n</div>\n\n<pre><code>kubectl get ns b &gt; b</code></pre>\n" +
			"<!--\n´´´sh\nkubectl delete ns c\n´´´\n-->\n",
		do: []string{"kubectl get ns a", "kubectl get ns b > b"},
	},
	{
		name: "plain text",
		text: "Cooking\n\nStart the cook\n\nSave this as cook.yaml:\n\n" + podManifest +
			"\n\n$ kubectl apply -f cook.yaml\n" +
			"pod/cook created\n\nkubectl describe shows more, as the manual says.\n\nLook again\n\n" +
			"kubectl get pod cookkubectl logs cook\n\nLater you can kubectl delete pod cook, if you like.\n",
		do: []string{
			"write cook.yaml", "kubectl apply -f cook.yaml => pod/cook created", "kubectl get pod cook",
			"kubectl logs cook",
		},
		todo: []string{"\nkubectl delete pod cook"},
	},
	{
		name: "plain text with numbered steps",
		text: "Do\n\n  1. Start with kubectl create ns a, then kubectl get ns a. Is it there?\n\n  2. Apply this:\n" +
			podManifest + "\n\n  1. Run kubectl get pods -o jsonpath='{.items[*].kind}, ' and wait.\n",
		do: []string{
			"kubectl create ns a", "kubectl get ns a", "write step-2.yaml", "kubectl apply -f step-2.yaml",
			"kubectl get pods -o jsonpath='{.items[*].kind}, '",
		},
	},
}

func TestEachCommandIsAnActionOrATodo(t *testing.T) {
	for _, c := range textCases {
		t.Run(c.name, func(t *testing.T) {
			lab := drafted(t, c.text)
			var do, also []string
			for _, step := range lab.Steps {
				do, also = append(do, outline(step.Do)...), append(also, outline(slices.Concat(step.Also...))...)
				if strings.Contains(step.Text, "{{") {
					t.Errorf("a mark is left in %q", step.Text)
				}
			}
			if !slices.Equal(do, c.do) || !slices.Equal(also, c.also) {
				t.Errorf("got  %q, also %q\nwant %q, also %q", do, also, c.do, c.also)
			}
			for _, want := range c.todo {
				if todos := todosOf(lab); !strings.Contains(todos, want) {
					t.Errorf("no %q in:\n%s", want, todos)
				}
			}
			settle(t, lab)
		})
	}
}

func TestAHiddenSolutionIsNeverShown(t *testing.T) {
	const task, next = "### Make it\n\n", "\n### Next\n\n´´´sh\nkubectl get ns\n´´´\n"
	answer := fenced("sh", "kubectl create ns secret")
	for name, text := range map[string]string{
		"usual": task + "<details><summary>show</summary>\n<p>\n" + answer + "\n</p>\n</details>\n",
		"no blank lines": task + "<details>\n<summary><b>Answer</b></summary>" + strings.TrimSuffix(answer,
			"\n") + "</details>",
		"on one line":   task + "Try. <DETAILS open><summary>Answer</summary>´kubectl create ns secret´</DETAILS>\n",
		"with headings": task + "<details>\n\n## Step 1\n\n1. Do:\n" + answer + "</details>\n",
		"never closed":  task + "<details><summary>Answer</summary>\n" + answer,
		"within a hint": task + "<details><summary>Hint</summary>Think.\n<details>\n" + answer +
			"</details></details>\n",
		"a hint within": task + "<details>\n<details><summary>Tip</summary>\n" + answer + "</details></details>\n",
		"in a list": "1. Make it.\n" + strings.ReplaceAll("\n<details>\n"+answer+"</details>", "\n",
			"\n    ") + "\n",
		"in a quotation": task + "> <details>\n" + answer + "</details>\n",
		"by its heading": task + "#### Solution\n" + answer,
	} {
		lab := drafted(t, text+next)
		step := lab.Steps[0]
		shown := lab.Text + step.Title + step.Text + strings.Join(step.Hints, "")
		if len(lab.Steps) != 2 || strings.Contains(shown, "secret") || !strings.Contains(step.Explanation,
			"ns secret") ||
			!slices.Equal(outline(step.Do), []string{"kubectl create ns secret"}) {
			t.Errorf("%s:\n%s", name, marshal(t, lab))
		}
	}
}

func TestAHintIsKeptAndNotRun(t *testing.T) {
	step := drafted(t, "## Make it\n<details><summary>Tip</summary>\n"+fenced("sh", "kubectl create -h")+"</details>\n"+
		"<details><summary>Solution</summary>\n"+fenced("sh", "kubectl create ns a")+"</details>\n").Steps[0]
	if len(step.Hints) != 1 || !strings.Contains(step.Hints[0], "create -h") || len(step.Do) != 1 {
		t.Errorf("got %+v", step)
	}
}

func TestAnAddonIsTurnedOn(t *testing.T) {
	claim := "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}"
	lab := drafted(t, fenced("sh", "kubectl apply -f - <<A", claim, "A", "kubectl replace -f - <<B", claim, "B"))
	if !slices.Equal(lab.Cluster.Addons, []string{"storage"}) || strings.Contains(todosOf(lab), "add-on") {
		t.Errorf("got:\n%s", marshal(t, lab))
	}
}

func TestAnImplausibleTagIsMeantToFail(t *testing.T) {
	lab := drafted(t, fenced("sh", "kubectl run a --image=nginx:1.91", "kubectl run b --image=acme/nginx:7"))
	if len(lab.Images) != 1 || lab.Images[0].Name != "acme/nginx:7" ||
		!lab.Errors[len(lab.Errors)-1].MatchString(`pulling image "nginx:1.91"`) {
		t.Errorf("got:\n%s", marshal(t, lab))
	}
}

func TestImagesAreListedUnlessMeantToFail(t *testing.T) {
	commands := fenced("sh", "kubectl create deployment a --image=nginx:1.24",
		"kubectl set image deploy/a nginx=nginx:1.25")
	for text, want := range map[string]string{
		"Update it.":                                   "nginx:1.24 nginx:1.25",
		"Roll out a tag that does not exist.":          "nginx:1.24",
		"The image ´nginx:1.24´ doesn't exist.":        "nginx:1.25",
		"The image does not exist. Fix that.":          "nginx:1.24 nginx:1.25",
		"The namespace does not exist yet.":            "nginx:1.24 nginx:1.25",
		"Also try ´busybox:1.35´ against ´nginx:8080´": "nginx:1.24 nginx:1.25 busybox:1.35",
	} {
		var got []string
		for _, image := range drafted(t, text+"\n"+commands).Images {
			got = append(got, image.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %s", text, got, want)
		}
	}
}
