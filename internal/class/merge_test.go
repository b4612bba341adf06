package class_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/report"
	"example.com/lab/internal/shard"
)

func TestRunsOfShardsMergeInOrderAndNoneMayBeMissing(t *testing.T) {
	var files []string
	for i, id := range []string{"first", "second"} {
		result := &grader.Result{Lab: id, Verdict: grader.Pass, Title: id}
		place := shard.Shard{Index: i + 1, Count: 2}.PlaceOfRun(0, 2)
		var line strings.Builder
		if err := report.JSONLines(&line, shard.Run{Result: result, Share: place}); err != nil {
			t.Fatal(err)
		}
		if i == 1 && !strings.HasSuffix(line.String(), `,"share":{"number":2,"runs":2,"shards":2}}`+"\n") {
			t.Errorf("a shard wrote %s", line.String())
		}
		files = append(files, filepath.Join(t.TempDir(), id+".json"))
		if err := os.WriteFile(files[i], []byte(line.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := class.Merge(files[1], files[0], files[1])
	if err != nil || len(merged.Runs) != 2 || merged.Runs[0].Lab != "first" || merged.Runs[1].Lab != "second" {
		t.Errorf("got %+v, %v", merged, err)
	}
	if _, err := class.Merge(files[1]); err == nil || !strings.Contains(err.Error(), "shard 1/2") {
		t.Errorf("with a shard missing, got %v", err)
	}
}
