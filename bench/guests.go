//go:build linux

package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"example.com/lab/internal/program"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
)

var (
	//go:embed by-hand.sh
	byHand string
	//go:embed first-pod.sh
	firstPod string
)

// script times a script in the guest.
func (b *bench) script(ctx context.Context, text string) time.Duration {
	cmd := b.command(ctx, "ssh", `bash -c "$(cat)"`)
	cmd.Stdin = strings.NewReader(text)
	return must(timed(cmd))
}

func benchCluster(ctx context.Context, b *bench) {
	must(b.time(ctx, "image", "build"))
	// Trying KVM is done once for a host, and is no part of the baseline.
	must(b.time(ctx, "doctor"))
	fresh := must(b.time(ctx, "up", "--fresh"))
	freshPod := fresh + b.script(ctx, firstPod)
	var ups, pods, teardowns []time.Duration
	for range 3 {
		teardowns = append(teardowns, must(b.time(ctx, "teardown")))
		up := must(b.time(ctx, "up"))
		ups = append(ups, up)
		pods = append(pods, up+b.script(ctx, firstPod))
	}
	b.row("`lab up --fresh`", brief(fresh), "", "about 80 s", fresh < 88*time.Second)
	b.faster("`lab up`, saved cluster", middle(ups), "`--fresh`", fresh, 25)
	b.faster("`lab up`, then a new pod resolves a name", middle(pods), "after `--fresh`", freshPod, 10)
	b.row("`lab teardown`", brief(middle(teardowns)), "", "under 1 s", middle(teardowns) < time.Second)
	b.idle(ctx)
	reset := must(b.time(ctx, "reset"))
	b.row("`lab reset`", brief(reset), "", "", false)
	must(b.time(ctx, "teardown"))
}

func (b *bench) faster(what string, took time.Duration, baseline string, baselineTook time.Duration, times float64) {
	got := ratio(baselineTook, took)
	b.row(what, fmt.Sprintf("%s, %.1fx faster", brief(took), got), baseline+": "+brief(baselineTook),
		fmt.Sprintf("%gx faster", times), got >= times)
}

// qemu returns the state of the process that runs the bench's one guest.
func (b *bench) qemu() (procfs.ProcStat, error) {
	for _, process := range must(procfs.AllProcs()) {
		args, _ := process.CmdLine() // it may have ended
		cmdline := strings.Join(args, " ")
		if strings.Contains(cmdline, "qemu-system") && strings.Contains(cmdline, b.dir) {
			return process.Stat()
		}
	}
	return procfs.ProcStat{}, errors.New("the guest's QEMU is not running")
}

func (b *bench) idle(ctx context.Context) {
	const settle, window = 15 * time.Second, 30 * time.Second
	check(wait.Sleep(ctx, settle))
	before := must(b.qemu())
	check(wait.Sleep(ctx, window))
	after := must(b.qemu())
	share := 100 * (after.CPUTime() - before.CPUTime()) / window.Seconds()
	resident := after.ResidentMemory()
	b.row("idle guest", fmt.Sprintf("%.0f%% of a core", share), "", "under 30%", share < 30)
	b.row("host memory of a restored guest that has run a pod", gigabytes(resident),
		"", "under 2.5 GB", resident < 2.5e9)
}

// sharedSSH returns the arguments with which ssh reaches the guest over one shared connection.
func (b *bench) sharedSSH(ctx context.Context) []string {
	config := must(program.Output(b.command(ctx, "ssh-config")))
	// The shared connection ends with the guest.
	config += "  ControlMaster auto\n  ControlPersist 60\n  ControlPath /tmp/lab-bench-%C\n"
	path := b.write("ssh-config", config)
	return []string{"-F", path, "zain@10.10.10.180"}
}

func benchRunner(ctx context.Context, b *bench) {
	const commands = 500
	path := b.write("true.yaml", "format: 1\nid: generated\nsteps:\n  - id: all\n    do:\n"+
		strings.Repeat("      - run: 'true'\n", commands))
	must(b.time(ctx, "run", path, "--keep", "--transcript", "true.jsonl"))
	t := must(transcript.ReadFile(filepath.Join(b.dir, "true.jsonl")))
	var step []time.Time // its beginning and its end, on the host's clock
	for _, record := range t.Records {
		if record.Event != nil {
			step = append(step, record.Event.Time)
		}
	}
	ssh := b.sharedSSH(ctx)
	var total time.Duration
	for i := range commands + 1 {
		start := time.Now()
		if err := program.Command(ctx, "ssh", append(ssh, "true")...).Run(); err != nil {
			check(fmt.Errorf("ssh: %w", err))
		}
		if i > 0 { // the first makes the connection
			total += time.Since(start)
		}
	}
	each := step[1].Sub(step[0]) / commands
	b.faster("runner, for each of 500 `true`", each, "`ssh`, shared connection", total/commands, 5)
	must(b.time(ctx, "teardown"))
	b.scaling(ctx, "run", ".yaml", 1, generatedLab)
}

func benchExercise(ctx context.Context, b *bench) {
	must(b.time(ctx, "up"))
	script := b.script(ctx, byHand)
	resident := must(b.qemu()).ResidentMemory()
	must(b.time(ctx, "teardown"))
	run := must(b.time(ctx, "run", "deployment-rollback"))
	b.row("`lab run deployment-rollback`, from nothing up to nothing left",
		fmt.Sprintf("%s, %.2fx", brief(run), ratio(run, script)),
		"`by-hand.sh` on a guest that is up: "+brief(script), "within 1.1x", ratio(run, script) <= 1.1)
	b.row("the same", brief(run), "", "about 120 s", run < 132*time.Second)
	b.row("host memory of a guest after the ten steps", gigabytes(resident), "", "", false)
}
