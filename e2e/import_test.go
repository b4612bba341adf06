//go:build e2e && linux

package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// importing returns the path of an input, and the flag that names a guest. Transcripts go to a folder of the test's.
func importing(t *testing.T, input string) (path, name string) {
	long(t)
	path, err := filepath.Abs(filepath.Join("testdata/import", input))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.ArtifactDir())
	return path, "--name=" + cmp.Or(os.Getenv("LAB_E2E_GUEST"), "e2e-import")
}

func TestImportDraftsProbesFromARun(t *testing.T) {
	drills, name := importing(t, "drills.md")
	draft := string(classLab(t, 0, nil, "import", "--run", name, drills))
	var goals []string
	for line := range strings.Lines(draft) {
		if _, goal, ok := strings.Cut(line, " goal: "); ok {
			goals = append(goals, strings.TrimSpace(goal))
		}
	}
	want := []string{
		"Namespace `shop` exists",
		"ConfigMap `prices` in `shop` exists, with the right `data`",
		"Role `reader` in `shop` exists, with the right `rules`",
		"Secret `till` in `shop` exists, with the right `data`",
		"ServiceAccount `clerk` in `shop` exists",
		"Pod `idle` exists, with the right `image`",
		"Deployment `web` in `shop` exists, with the right `env`, `image`, `labels`, `replicas`, `resources`, " +
			"`selector`, `volumeMounts` and `volumes`",
		"Service `web` in `shop` exists, with the right `ports`, `selector` and `type`",
		"Node `solo` has the right `labels`",
		"Deployment `web` in `shop` has the right `env`, `image` and `replicas`",
		"ConfigMap `prices` in `shop` is gone",
		"Node `solo` has the right `labels` and `taints`",
		"CronJob `sweep` in `shop` exists, with the right `command`, `image` and `schedule`",
		"Deployment `web` in `shop` has the right `annotations`",
		"RoleBinding `readers` in `shop` exists, with the right `roleRef` and `subjects`",
	}
	if !slices.Equal(goals, want) {
		t.Errorf("the goals are\n%s", strings.Join(goals, "\n"))
	}
	for _, noise := range []string{"status", "clusterIP", "nodePort", "imagePullPolicy", "kube-api-access",
		"contains: shop tea"} {
		if strings.Contains(draft, noise) {
			t.Errorf("the draft claims %s", noise)
		}
	}
	if strings.Count(draft, "In a real run") != 1 || !strings.Contains(draft, `"nowhere" not found`) {
		t.Error("the one command that fails is not the one with a todo")
	}
	t.Log(draft)
}

func TestImportedScenarioRunsWithNoEdit(t *testing.T) {
	scenario, name := importing(t, "scenario")
	classLab(t, 0, nil, "import", scenario, "--output", "shop.yaml")
	classLab(t, 0, nil, "run", name, "shop.yaml")
}
