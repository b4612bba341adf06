package needs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/labs"
)

// gapsOf names the gaps of a lab whose one step has these keys.
func gapsOf(t *testing.T, top, step string) string {
	t.Helper()
	lab, err := labs.Parse("l.yaml", []byte("id: l\n"+top+"\nsteps:\n- id: s\n  "+strings.ReplaceAll(step, "\n",
		"\n  ")))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, gap := range Gaps(lab) {
		names = append(names, gap.Name)
	}
	return strings.Join(names, " ")
}

func running(script string) string {
	return "do:\n- run: |\n    " + strings.ReplaceAll(script, "\n", "\n    ")
}

func applying(manifest string) string { return "kubectl apply -f - <<EOF\n" + manifest + "\nEOF" }

func TestWhatCommandsNeed(t *testing.T) {
	const claim = "kind: PersistentVolumeClaim\nmetadata: {name: a}\nspec: "
	for script, want := range map[string]string{
		"k run a --image nginx:1.25":                                              "nginx:1.25",
		"kubectl run a --image=docker.io/library/nginx --image=$X":                "",
		"kubectl run a --image=a:1 --dry-run=client":                              "",
		"kubectl run a --image=a:1 --dry-run=client -o yaml > a.yaml":             "a:1",
		"kubectl -n x set image deploy/a b=a:1 c=a:2":                             "a:1 a:2",
		`kubectl patch pod a -p '{"spec":{"containers":[{"image":"a:1"}]}}'`:      "a:1",
		`kubectl patch pod a -p '[{"op":"add","path":"/x/image","value":"a:1"}]'`: "a:1",
		applying("spec:\n  initContainers:\n  - image: a:1\n  # image: a:2"):      "a:1",
		applying("kind: ConfigMap\ndata: {image: 'a:1'}"):                         "",

		"sudo terraform plan | grep a":                            "terraform",
		"kubectl exec a -- terraform plan; command -v terraform":  "",
		"f() { terraform plan; }; f; alias g=ls\ng; cd; [ -f a ]": "terraform",
		"sudo install a /usr/bin/terraform\nterraform plan":       "",
		"bash <<'BASH'\nterraform plan\nBASH":                     "terraform",
		"./check.sh; kubectl apply -f a.yaml":                     "check.sh a.yaml",

		"ssh -i key root@node01 uptime; scp a node02:/b": "node01 node02",
		"kubectl drain node01 --grace-period 5":          "node01",
		"kubectl taint nodes solo a=b:NoSchedule":        "",
		"kubectl label node --all a=b c-":                "",
		"kubectl get nodes -o wide -L zone":              "",
		"kubectl debug node/w1":                          "w1",
		applying("spec: {nodeName: w1}"):                 "w1",

		"kubectl top pods":                                         "metrics",
		"kubectl autoscale deploy a --max=2":                       "metrics",
		"kubectl create ingress a --rule=/=a:80":                   "ingress",
		"kubectl expose pod a --type LoadBalancer":                 "loadbalancer",
		"kubectl get httproutes":                                   "gateway",
		"podman build -t a:1 .; kubectl run a --image=a:1":         "registry",
		applying("kind: Ingress\nmetadata: {name: a}"):             "ingress",
		applying("kind: NetworkPolicy\nspec: {types: [Ingress]}"):  "",
		applying("spec: {volumeClaimTemplates: [{spec: {a: b}}]}"): "storage",
		applying(claim + "{}"):                                     "storage",
		applying(claim + "{storageClassName: manual}"):             "",
		applying(claim + "{storageClassName: ''}"):                 "",

		applying(claim + "{}\n---\nkind: PersistentVolume\nmetadata: {name: b}"): "",
	} {
		if got := gapsOf(t, "", running(script)); got != want {
			t.Errorf("%s\nlacks %q, want %q", script, got, want)
		}
	}
}

func TestWhatIsMeantToFailIsNoGap(t *testing.T) {
	const two = "do: [{run: kubectl run a --image=a:1}, {run: kubectl run b --image=b:1}]\n"
	for _, c := range []struct{ top, step, want string }{
		{"", two, "a:1 b:1"},
		{"images: [{name: 'docker.io/library/a:1', from: nginx}]", two, "b:1"},
		{"errors: ['a:1']", two, "b:1"},
		{"", two + "errors: [ImagePullBackOff]", ""},
		{"", two + "errors: ['b:1', ImagePullBackOff]", "a:1"},
		{"", two + "errors: [Forbidden]", "a:1 b:1"},
		{"", "do: [{run: 'true'}]\nwrong: [[{run: kubectl run a --image=a:1}]]", ""},
		{"", "do: [{run: 'true'}]\nalso: [[{run: kubectl run a --image=nginx:1.25}]]", "nginx:1.25"},
		{"", "do: [{run: 'true'}]\nalso: [[{run: kubectl run a --image=nginx:oops}]]", ""},
		{"cluster: {addons: [storage]}", running(applying("kind: PersistentVolumeClaim\nmetadata: {}")), ""},
		{"", "do: [{run: kubectl top pods, expect: {exit: 1}}]", ""},
	} {
		if got := gapsOf(t, c.top, c.step); got != c.want {
			t.Errorf("%s\n%s\nlacks %q, want %q", c.top, c.step, got, c.want)
		}
	}
}

func TestTheWrongKubeconfig(t *testing.T) {
	const set = "[{run: kubectl config set-context --current --namespace=a}]"
	for _, c := range []struct{ top, step, want string }{
		{"", "do: " + set, ""},
		{"setup: " + set, "do: " + set, setupContext},
		{"", "verify: [{run: kubectl config current-context}]", ownContext},
		{"", "verify: [{run: kubectl config current-context --kubeconfig ~/.kube/config}]", ""},
	} {
		if got := gapsOf(t, c.top, c.step); got != c.want {
			t.Errorf("%s\n%s\nlacks %q, want %q", c.top, c.step, got, c.want)
		}
	}
}

func TestWarningsGiveTheLineToAdd(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"pod.yaml": "spec: {containers: [{image: 'memcached:1.6'}]}",
		"l.yaml": "id: l\nfiles: [pod.yaml]\nsteps:\n- id: s\n  do:\n  - run: kubectl run a --image=nginx:1.25\n" +
			"  - run: kubectl run b --image=nginx:1.25; kubectl apply -f https://example.org/a",
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	lab, err := labs.Load("l.yaml")
	if err != nil {
		t.Fatal(err)
	}
	got := Warnings(lab)
	if len(got) != 2 || got[0].Line != 2 || !strings.HasPrefix(got[0].Message,
		"in pod.yaml, the image memcached:1.6") ||
		!strings.Contains(got[0].Hint, "from: nginx") || got[1].Line != 6 || !strings.Contains(got[1].Hint,
		"`- nginx:1.25`") {
		t.Errorf("got %v", got)
	}
}

func TestTheBundledLabsLackNothing(t *testing.T) {
	first, _ := filepath.Glob("../../labs/first/*.yaml")
	for _, name := range append(first, labs.Bundled()...) {
		lab, err := labs.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if warnings := Warnings(lab); len(warnings) > 0 {
			t.Error(warnings)
		}
	}
}
