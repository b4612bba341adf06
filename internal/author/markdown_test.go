package author

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/labs"
)

var update = flag.Bool("update", false, "rewrite the drafts in testdata")

func marshal(t *testing.T, lab *labs.Lab) []byte {
	t.Helper()
	data, err := labs.Marshal(lab)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// settle checks that a draft is refused for its todo keys, and is a sound lab without them.
func settle(t *testing.T, lab *labs.Lab) *grader.Grader {
	t.Helper()
	_, err := labs.Parse("draft.yaml", marshal(t, lab))
	if problems, _ := errors.AsType[labs.Problems](err); len(problems) == 0 ||
		!strings.HasPrefix(problems[0].Message, "still a draft") {
		t.Fatalf("the draft was not refused as one: %v", err)
	}
	lab.Todo = nil
	for _, actions := range actionLists(lab) {
		for i := range actions {
			actions[i].Todo = nil
		}
	}
	for i := range lab.Steps {
		if lab.Steps[i].Todo = nil; len(lab.Steps[i].Do) == 0 {
			lab.Steps[i].Points = 0
		}
	}
	data := marshal(t, lab)
	settled, err := labs.Parse("draft.yaml", data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	g, err := grader.Compile(settled)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func samples(t testing.TB) map[string][]byte {
	files, _ := filepath.Glob("testdata/*.md")
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	all := map[string][]byte{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all[file] = data
	}
	return all
}

// The samples are invented. Each stands beside the draft that it must give.
func TestFromMarkdown(t *testing.T) {
	for file, clean := range samples(t) {
		golden := strings.TrimSuffix(file, ".md") + ".yaml"
		windows := append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...)
		for _, data := range [][]byte{clean, windows, bytes.TrimSpace(clean)} {
			lab, err := FromMarkdown(file, data)
			if err != nil {
				t.Fatal(err)
			}
			got := marshal(t, lab)
			if *update {
				if err := os.WriteFile(golden, got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, _ := os.ReadFile(golden); !bytes.Equal(got, want) {
				t.Errorf("%s no longer gives %s (-update rewrites it):\n%s", file, golden, got)
			}
			settle(t, lab)
		}
	}
}

func TestNoCommandIsLostInSilence(t *testing.T) {
	const (
		first  = "**Do**\n\n1. Run `kubectl get pods`.\n\n"
		fenced = "\n\n```sh\nkubectl get rs\n```\n\n"
	)
	for text, steps := range map[string]int{
		first + "**Observe**\n\n2. Run `kubectl get rs`.\n":                          2,
		"## Do\n\n1. Run `kubectl get pods`.\n\n## More\n\n2. Run `kubectl get rs`.": 2,
		first + "**Also** run `kubectl get rs`.\n":                                   1,
		first + "## Next steps" + fenced:                                             1,
		"**Topology** solo." + fenced + first:                                        1,
	} {
		lab, err := FromMarkdown("x.md", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if draft := marshal(t, lab); len(lab.Steps) != steps ||
			steps == 1 && !strings.Contains(strings.Join(lab.Todo, " "), "\nkubectl get rs") {
			t.Errorf("%q gives\n%s", text, draft)
		}
	}
}

func TestWholeCommandsInProse(t *testing.T) {
	for code, want := range map[string]bool{
		"kubectl get pods": true, "k get po -A": true, "kubectl version": true, "kubectl proxy --www=d &": true,
		"kubectl apply -f a.yaml": true, "KUBECONFIG=x kubectl get ns": true, "./check.sh": true,
		"sudo crictl ps": true,
		"kubectl":        false, "kubectl run": false, "kubectl rollout undo": false, "kubectl apply -f": false,
		"set image":     false,
		"kubectl proxy": false, "ROUND=2": false, "ssh zain@10.10.10.180": false, ".spec.replicas": false,
		"kind: Pod": false,
	} {
		if got := isWholeCommand(code); got != want {
			t.Errorf("isWholeCommand(%q) = %v", code, got)
		}
	}
}

func TestAJobKilledByItsPID(t *testing.T) {
	lab, err := FromMarkdown("x.md", []byte("```sh\nkubectl proxy &\nPID=$!\ncurl localhost:8001\nkill $PID\n```\n"))
	if err != nil {
		t.Fatal(err)
	}
	if do := lab.Steps[0].Do; len(do) != 3 || do[2].Stop != "proxy-1" {
		t.Errorf("got\n%s", marshal(t, lab))
	}
}

func TestStepNumbers(t *testing.T) {
	if got, want := stepNumbers("1, 3–5 and 7 to 8"), []int{1, 3, 4, 5, 7, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStarterIsSound(t *testing.T) {
	lab, err := labs.Parse("new.yaml", Starter(IDOf("dir/Null.yaml")))
	if err != nil || lab.ID != "null" {
		t.Fatalf("id %q: %v", lab.ID, err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	if weak := g.Weaknesses(); len(weak) > 0 {
		t.Error(labs.Problems(weak))
	}
}

// The manual's examples are put together as it tells a reader to.
// labAround makes a lab of an example, which may be only some steps, actions or keys.
func labAround(example string) string {
	const step = "id: l\nsteps:\n- id: s\n  points: 0\n"
	indented := "  " + strings.ReplaceAll(example, "\n", "\n  ")
	switch first, _, _ := strings.Cut(example, ":"); first {
	case "format":
		return example
	case "- id":
		return "id: l\nsteps:\n" + example
	case "- run":
		return step + "  do:\n" + indented
	case "verify", "ask", "do", "also":
		return "id: l\nsteps:\n- id: s\n" + indented
	}
	return example + step
}

func TestExamplesInTheManualAreSound(t *testing.T) {
	examples := func(page string) [][]string {
		data, err := os.ReadFile(filepath.Join("../../docs/author", page))
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(data), -1)
	}
	files := []string{strings.Replace(starter, "teardown:", examples("README.md")[0][1]+"teardown:", 1)}
	for _, example := range examples("lab-format.md") {
		files = append(files, labAround(example[1]))
	}
	for _, file := range files {
		lab, err := labs.Parse("example.yaml", []byte(file))
		if err == nil {
			_, err = grader.Compile(lab)
		}
		if err != nil {
			t.Errorf("%v\n%s", err, file)
		}
	}
}

func FuzzFromMarkdown(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	for _, c := range textCases {
		f.Add([]byte(withBackticks(c.text)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		lab, err := FromMarkdown("x.md", data)
		if err != nil {
			return
		}
		draft := marshal(t, lab)
		if bytes.Contains(draft, []byte(`<!--\0`)) && !bytes.Contains(data, []byte(`<!--\0`)) {
			t.Fatalf("a stub is left:\n%s", draft)
		}
		if _, err := labs.Parse("x.yaml", draft); err == nil || strings.Contains(err.Error(), "not valid YAML") {
			t.Fatalf("%v\n%s", err, draft)
		}
	})
}

func TestInlineCommandIsNeverDroppedUnmarked(t *testing.T) {
	const text = "## Steps\n\n1. Run `kubectl get pods` and `kubectl get pods -o wide`:\n\n   ```sh\n" +
		"   kubectl get pods -o wide\n   ```\n"
	lab, err := FromMarkdown("a.md", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	step := lab.Steps[0]
	if todo := strings.Join(step.Todo, "\n"); len(step.Do) != 1 || !strings.Contains(todo+"\n",
		":\nkubectl get pods\n") {
		t.Errorf("got:\n%s", marshal(t, lab))
	}
}
