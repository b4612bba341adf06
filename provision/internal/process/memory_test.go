//go:build linux

package process

import (
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"
)

func TestMemoryWithinControlGroups(t *testing.T) {
	v2 := procfs.Cgroup{Path: "/job/step"}
	v1 := procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/job"}
	for name, c := range map[string]struct {
		group procfs.Cgroup
		files map[string]string
		want  int64
	}{
		"no limit": {v2, map[string]string{"job/step/memory.max": "max\n", "job/step/memory.current": "50\n"},
			1000},
		"mostly used": {v2, map[string]string{"job/step/memory.max": "900\n", "job/step/memory.current": "800\n"},
			100},
		"parent's limit": {v2, map[string]string{"job/step/memory.max": "max\n", "job/memory.max": "300\n"}, 300},
		"over its limit": {v2, map[string]string{"memory.max": "300\n", "memory.current": "400\n"}, 0},
		"cache is room": {v2, map[string]string{
			"memory.max": "900\n", "memory.current": "800\n",
			"memory.stat": "anon 300\nactive_file 200\ninactive_file 300\n",
		}, 600},
		"version 1": {v1, map[string]string{
			"memory/job/memory.limit_in_bytes": "500\n", "memory/job/memory.usage_in_bytes": "450\n",
			"memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 20\n",
		}, 70},
	} {
		files := fstest.MapFS{}
		for path, text := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := withinGroups(1000, files, []procfs.Cgroup{c.group}); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
