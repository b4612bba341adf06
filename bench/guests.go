//go:build linux

package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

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
func (b *bench) script(ctx context.Context, text string) (time.Duration, error) {
	cmd := b.command(ctx, "ssh", `bash -c "$(cat)"`)
	cmd.Stdin = strings.NewReader(text)
	return timed(cmd)
}

// A start is the time to a ready cluster, and from there to its first pod's answer.
type start struct{ up, pod time.Duration }

func (b *bench) start(ctx context.Context, args ...string) (s start, err error) {
	s.up, err = b.time(ctx, args...)
	if err == nil {
		s.pod, err = b.script(ctx, firstPod)
	}
	return s, err
}

func benchCluster(ctx context.Context, b *bench) error {
	if _, err := b.time(ctx, "image", "build"); err != nil {
		return err
	}
	// Trying KVM is done once for a host, and is no part of the baseline.
	if _, err := b.time(ctx, "doctor"); err != nil {
		return err
	}
	fresh, err := b.start(ctx, "up", "--fresh")
	if err != nil {
		return err
	}
	var ups, pods, teardowns []time.Duration
	for range 3 {
		teardown, err := b.time(ctx, "teardown")
		if err != nil {
			return err
		}
		saved, err := b.start(ctx, "up")
		if err != nil {
			return err
		}
		ups = append(ups, saved.up)
		pods = append(pods, saved.up+saved.pod)
		teardowns = append(teardowns, teardown)
	}
	b.row("`lab up --fresh`", brief(fresh.up), "", "about 80 s", fresh.up < 88*time.Second)
	b.faster("`lab up`, saved cluster", middle(ups), "`--fresh`", fresh.up, 25)
	b.faster("`lab up`, then a new pod resolves a name", middle(pods), "after `--fresh`", fresh.up+fresh.pod, 10)
	b.row("`lab teardown`", brief(middle(teardowns)), "", "under 1 s", middle(teardowns) < time.Second)
	if err := b.idle(ctx); err != nil {
		return err
	}
	reset, err := b.time(ctx, "reset")
	if err != nil {
		return err
	}
	b.row("`lab reset`", brief(reset), "", "", false)
	_, err = b.time(ctx, "teardown")
	return err
}

func (b *bench) faster(what string, took time.Duration, baseline string, baselineTook time.Duration, times float64) {
	got := ratio(baselineTook, took)
	b.row(what, fmt.Sprintf("%s, %.1fx faster", brief(took), got), baseline+": "+brief(baselineTook),
		fmt.Sprintf("%gx faster", times), got >= times)
}

// qemu returns the processor time and the resident bytes of the bench's one guest.
func (b *bench) qemu() (cpu time.Duration, resident int64, err error) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, process := range processes {
		cmdline, _ := os.ReadFile(process + "/cmdline") // it may have ended
		if !bytes.Contains(cmdline, []byte("qemu-system")) || !bytes.Contains(cmdline, []byte(b.dir)) {
			continue
		}
		stat, err := os.ReadFile(process + "/stat")
		if err != nil {
			return 0, 0, err
		}
		fields := strings.Fields(string(stat))
		var user, system, pages int64
		_, err = fmt.Sscan(fields[13]+" "+fields[14]+" "+fields[23], &user, &system, &pages)
		return time.Duration(user+system) * 10 * time.Millisecond, pages * int64(os.Getpagesize()), err
	}
	return 0, 0, errors.New("the guest's QEMU is not running")
}

func (b *bench) idle(ctx context.Context) error {
	const settle, window = 15 * time.Second, 30 * time.Second
	if err := wait.Sleep(ctx, settle); err != nil {
		return err
	}
	before, _, err := b.qemu()
	if err != nil {
		return err
	}
	if err := wait.Sleep(ctx, window); err != nil {
		return err
	}
	after, resident, err := b.qemu()
	if err != nil {
		return err
	}
	share := 100 * ratio(after-before, window)
	b.row("idle guest", fmt.Sprintf("%.0f%% of a core", share), "", "under 30%", share < 30)
	b.row("host memory of a restored guest that has run a pod", gigabytes(resident),
		"", "under 2.5 GB", resident < 2.5e9)
	return nil
}

// sharedSSH returns the arguments with which ssh reaches the guest over one shared connection.
func (b *bench) sharedSSH(ctx context.Context) ([]string, error) {
	config, err := program.Output(b.command(ctx, "ssh-config"))
	if err != nil {
		return nil, err
	}
	// The shared connection ends with the guest.
	config += "  ControlMaster auto\n  ControlPersist 60\n  ControlPath /tmp/lab-bench-%C\n"
	path, err := b.write("ssh-config", config)
	return []string{"-F", path, "zain@10.10.10.180"}, err
}

func benchRunner(ctx context.Context, b *bench) error {
	const commands = 500
	path, err := b.write("true.yaml", "format: 1\nid: generated\nsteps:\n  - id: all\n    do:\n"+
		strings.Repeat("      - run: 'true'\n", commands))
	if err != nil {
		return err
	}
	if _, err := b.time(ctx, "run", path, "--keep", "--transcript", "true.jsonl"); err != nil {
		return err
	}
	t, err := transcript.ReadFile(filepath.Join(b.dir, "true.jsonl"))
	if err != nil {
		return err
	}
	var step []time.Time // its beginning and its end, on the host's clock
	for _, record := range t.Records {
		if record.Event != nil {
			step = append(step, record.Event.Time)
		}
	}
	ssh, err := b.sharedSSH(ctx)
	if err != nil {
		return err
	}
	var total time.Duration
	for i := range commands + 1 {
		start := time.Now()
		if err := program.Command(ctx, "ssh", append(ssh, "true")...).Run(); err != nil {
			return fmt.Errorf("ssh: %w", err)
		}
		if i > 0 { // the first makes the connection
			total += time.Since(start)
		}
	}
	each := step[1].Sub(step[0]) / commands
	b.faster("runner, for each of 500 `true`", each, "`ssh`, shared connection", total/commands, 5)
	if _, err := b.time(ctx, "teardown"); err != nil {
		return err
	}
	return b.scaling(ctx, "run", ".yaml", 1, generatedLab)
}

func benchExercise(ctx context.Context, b *bench) error {
	if _, err := b.time(ctx, "up"); err != nil {
		return err
	}
	script, err := b.script(ctx, byHand)
	if err != nil {
		return err
	}
	_, resident, err := b.qemu()
	if err != nil {
		return err
	}
	if _, err := b.time(ctx, "teardown"); err != nil {
		return err
	}
	run, err := b.time(ctx, "run", "deployment-rollback")
	if err != nil {
		return err
	}
	b.row("`lab run deployment-rollback`, from nothing up to nothing left",
		fmt.Sprintf("%s, %.2fx", brief(run), ratio(run, script)),
		"`by-hand.sh` on a guest that is up: "+brief(script), "within 1.1x", ratio(run, script) <= 1.1)
	b.row("the same", brief(run), "", "about 120 s", run < 132*time.Second)
	b.row("host memory of a guest after the ten steps", gigabytes(resident), "", "", false)
	return nil
}
