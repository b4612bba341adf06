//go:build linux

// Command bench measures lab's speed targets in one run, each beside its baseline, through
// the lab binary as users call it. It prints the table that docs/performance.md holds.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/program"
)

// A suite measures one group of targets. Like a test, it ends at its first failure: see check.
type suite struct {
	name string
	run  func(context.Context, *bench)
}

// measure returns the error with which the suite failed a check, if it did.
func (s suite) measure(ctx context.Context, b *bench) (err error) {
	defer func() {
		cause := recover()
		if failed, ok := cause.(failure); ok {
			err = fmt.Errorf("%s: %w", s.name, failed.error)
		} else if cause != nil {
			panic(cause)
		}
	}()
	s.run(ctx, b)
	return nil
}

type failure struct{ error }

// check ends the suite if there is an error. It is only for the suite's own goroutine.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// must is check for a call that also gives a value.
func must[T any](value T, err error) T {
	check(err)
	return value
}

var suites = []suite{
	{"commands", benchCommands},
	{"authoring", benchAuthoring},
	{"grading", benchGrading},
	{"cluster", benchCluster},
	{"runner", benchRunner},
	{"recording", benchRecording},
	{"exercise", benchExercise},
	{"crowd", func(ctx context.Context, b *bench) { check(benchCrowd(ctx, b)) }},
	{"sharing", benchSharing},
}

// A bench is one run of the suites. It runs in the root of the checkout.
type bench struct {
	lab string // the binary
	dir string // scratch; the working directory of lab, and its state folder's parent
	// guests is how many may run at once.
	guests int
}

func main() {
	lab := flag.String("lab", "bin/lab", "the binary to measure")
	only := flag.String("only", "", "a regular expression for the suites to run")
	guests := flag.Int("guests", crowdSize, "how many guests the crowd suite starts at once")
	flag.Parse()
	if err := run(*lab, *only, *guests); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

var processorModel = lazyregexp.New(`(?s).*?model name\s*: ([^\n]*).*`)

func run(lab, only string, guests int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b := &bench{guests: guests}
	b.lab, err = filepath.Abs(lab)
	if err != nil {
		return err
	}
	cache, err := os.UserCacheDir() // not /tmp, which may be memory
	if err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp(cache, "lab-bench-")
	if err != nil {
		return err
	}
	defer func() {
		teardownErr := program.Run(b.command(context.Background(), "teardown", "--all", "--force"))
		removeErr := os.RemoveAll(b.dir)
		err = errors.Join(err, teardownErr, removeErr)
	}()
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // only a label
	fmt.Printf("%d cores of %s\n\n| what | measured | baseline | target | met |\n|---|---|---|---|---|\n",
		runtime.NumCPU(), processorModel().ReplaceAll(cpuinfo, []byte("$1")))
	for _, s := range suites {
		if wanted.MatchString(s.name) {
			if err := s.measure(ctx, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// command runs lab on guests of the bench's own, and the user's cache of images.
func (b *bench) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := program.Command(ctx, b.lab, args...)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "LAB_STATE_DIR="+filepath.Join(b.dir, "state"))
	return cmd
}

// time is how long lab takes to succeed.
func (b *bench) time(ctx context.Context, args ...string) (time.Duration, error) {
	return timed(b.command(ctx, args...))
}

// timed runs cmd to success. Its output is thrown away unless it has somewhere to go.
func timed(cmd *exec.Cmd) (time.Duration, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w%s", strings.Join(cmd.Args, " "), err, program.Tail(stderr.String()))
	}
	return time.Since(start), nil
}

func median(n int, measure func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, n)
	for i := range times {
		var err error
		times[i], err = measure()
		if err != nil {
			return 0, err
		}
	}
	return middle(times), nil
}

func middle(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// row prints one line of the table. met is ignored when there is no target.
func (b *bench) row(what, measured, baseline, target string, met bool) {
	verdict := "no"
	if target == "" {
		verdict = ""
	} else if met {
		verdict = "yes"
	}
	fmt.Printf("| %s | %s | %s | %s | %s |\n", what, measured, baseline, target, verdict)
}

// brief rounds a duration to what is worth reading.
func brief(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

// gigabytes is in the decimal units that the targets use.
func gigabytes(bytes int) string { return fmt.Sprintf("%.2f GB", float64(bytes)/1e9) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// write saves a scratch file, and returns its path.
func (b *bench) write(name, content string) string {
	path := filepath.Join(b.dir, name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}
