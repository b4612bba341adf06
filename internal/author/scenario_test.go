package author

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/needs"
	"example.com/lab/labs"
)

func folderOf(files map[string]string) fstest.MapFS {
	folder := fstest.MapFS{}
	for name, content := range files {
		folder[name] = &fstest.MapFile{Data: []byte(withBackticks(content))}
	}
	return folder
}

const oneStep = `{"details": {"steps": [{"text": "a.md", "verify": "a.sh"}]}}`

// An end-to-end test runs this scenario.
func TestAScenarioWithItsOwnChecksIsALab(t *testing.T) {
	draft, err := FromScenario("some/Tea Shop", os.DirFS("../../e2e/testdata/import/scenario"))
	if err != nil {
		t.Fatal(err)
	}
	data := marshal(t, draft)
	lab, err := labs.Parse("shop.yaml", data)
	if err != nil {
		t.Fatal(err)
	}
	if warnings := needs.Warnings(lab); len(warnings) > 0 {
		t.Error(warnings)
	}
	for _, want := range []string{
		"id: tea-shop", "- busybox:1.35", "/root/menu/tea.txt", "chmod -- +x /opt/shop/wait.sh", "k label node solo",
		"await_pods\n          kubectl exec waiter -- sh -c 'hostname > /name'",
	} {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %q in:\n%s", want, data)
		}
	}
	if strings.Contains(lab.Steps[0].Text, "create configmap") || len(lab.Steps[1].Setup) != 1 {
		t.Errorf("got:\n%s", data)
	}
}

func TestAPageThatIsOnlyASolutionIsHidden(t *testing.T) {
	lab, err := FromScenario("s", folderOf(map[string]string{
		IndexFile: "\ufeff" + `{"details": {"intro": {"text": "gone.md"}, "steps": [` +
			`{"text": "a.md", "verify": "./a.sh"}, {"title": "Solution", "text": "b.md"}]}}`,
		"a.md": "Make it.\r\n", "a.sh": "cat <<BASH\r\nBASH\r\n", "b.md": "# Solution\n" + fenced("sh", "touch made"),
	}))
	if err != nil {
		t.Fatal(err)
	}
	step := lab.Steps[0]
	if len(lab.Steps) != 1 || step.Text != "Make it.\n" || !strings.Contains(step.Do[0].Run, "\ntouch made\n") ||
		!strings.HasSuffix(step.Verify[0].Run, "<<'BASH_'\ncat <<BASH\nBASH\nBASH_") {
		t.Errorf("got:\n%s", marshal(t, lab))
	}
}

func TestWhatAScenarioNeedsAndLacksIsATodo(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"no `node01`":            {"a.sh": "ssh node01 test -f /a"},
		"names `node01`":         {"a.md": "Drain node01."},
		"no program `terraform`": {"a.sh": "check() { terraform show; }\ncheck"},
		"wants a terminal":       {"a.md": "´kubectl edit pod a´{{exec}}"},
		"is for host02": {IndexFile: strings.Replace(oneStep, "]}",
			`], "assets": {"host02": [{"file": "*"}]}}`, 1)},
	} {
		folder := folderOf(map[string]string{IndexFile: oneStep, "a.md": "Do it.", "a.sh": "test -f a"})
		for name, file := range folderOf(files) {
			folder[name] = file
		}
		lab, err := FromScenario("s", folder)
		if err != nil || !strings.Contains(todosOf(lab), want) {
			t.Errorf("no %q: %v\n%s", want, err, marshal(t, lab))
		}
	}
}

func TestABadScenarioIsRefused(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"s/index.json: unexpected end":  {IndexFile: "{"},
		"s/a.sh: file does not exist":   {IndexFile: oneStep, "a.md": ""},
		"outside the scenario's folder": {IndexFile: strings.Replace(oneStep, "a.md", "../a.md", 1)},
		"past the limit of 2 MiB":       {IndexFile: oneStep, "a.md": strings.Repeat("a\n", 1<<20)},
	} {
		_, err := FromScenario("s", folderOf(files))
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAssetPatterns(t *testing.T) {
	files := []string{"a.sh", "app/b.json", "app/deep/c.json"}
	for pattern, want := range map[string]string{
		"a.sh": "a.sh", "*.sh": "a.sh", "app": "app/b.json app/deep/c.json", "app/*.json": "app/b.json",
		"**/*.json": "app/b.json app/deep/c.json", "**": strings.Join(files, " "), "b.json": "",
	} {
		if got := strings.Join(asset{File: pattern}.matching(files), " "); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}

func TestRootsTerminalKeepsItsState(t *testing.T) {
	home := t.TempDir()
	program := filepath.Join(home, "as-root")
	if err := os.WriteFile(program, []byte(strings.ReplaceAll(asRoot, "/root", home)), 0o644); err != nil {
		t.Fatal(err)
	}
	run := func(script string, flags ...string) string {
		cmd := exec.Command("bash", append([]string{program}, flags...)...)
		cmd.Stdin = strings.NewReader(script)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return string(out)
	}
	run("mkdir d; cd d; A='x y'; alias say=echo; f() { echo F; }; cat; rm \"$0\"\nset -eu; exit", "--typed")
	if got := run(`say "${PWD##*/}" "$A" "$(f)"`, "--typed"); got != "d x y F\n" {
		t.Errorf("the terminal has %q", got)
	}
	if got := run(`echo "$PWD$A"`); got != home+"\n" {
		t.Errorf("a script has %q", got)
	}
}

func FuzzFromScenario(f *testing.F) {
	f.Add(oneStep, "´ls´{{exec}}", "test -f a")
	f.Add(`{"details": {"intro": {"background": "a.sh"}, "assets": {"host01": [{"file": "**", "target": "~"}]}}}`,
		"<details>", "while true; do :; done")
	f.Fuzz(func(t *testing.T, index, text, script string) {
		lab, err := FromScenario("s", folderOf(map[string]string{
			IndexFile: index, "a.md": text, "a.sh": script, "assets/a": script,
		}))
		if err != nil {
			return
		}
		draft := marshal(t, lab)
		if _, err := labs.Parse("x.yaml", draft); err != nil && strings.Contains(err.Error(), "not valid YAML") {
			t.Fatalf("%v\n%s", err, draft)
		}
	})
}
