//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

func benchCommands(ctx context.Context, b *bench) {
	for _, command := range []string{"--help", "list", "validate deployment-rollback", "status"} {
		took := must(median(21, func() (time.Duration, error) { return b.time(ctx, strings.Fields(command)...) }))
		b.row("`lab "+command+"`", brief(took), "", "under 30 ms", took < 30*time.Millisecond)
	}
}

// numbered repeats a format, whose one argument is the count so far.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

// generatedLab has steps that cost a guest next to nothing, each with checks of its own.
func generatedLab(steps int) string {
	return "format: 1\nid: generated\nsteps:\n" + numbered(steps, `  - id: s%[1]d
    title: Generated step %[1]d
    do:
      - run: echo %[1]d | tee count
        expect: {stdout: {matches: '^%[1]d$'}}
    verify:
      - run: cat count
        expect: {assert: json == %[1]d}
`)
}

func generatedExercise(steps int) string {
	return "# A generated exercise\n\n**Do**\n\n" +
		numbered(steps, "%[1]d. Make a map.\n\n     ```sh\n     kubectl create configmap m%[1]d\n     ```\n\n") +
		"**Expect** — what happens.\n\n" + numbered(steps, "Step %[1]d: `configmap/m%[1]d created`.\n\n")
}

// scaling times a command on 5 steps and on 500.
func (b *bench) scaling(ctx context.Context, command, extension string, runs int, generate func(int) string) {
	var took [2]time.Duration
	for i, steps := range []int{5, 500} {
		path := b.write(fmt.Sprint("generated-", steps, extension), generate(steps))
		took[i] = must(median(runs, func() (time.Duration, error) { return b.time(ctx, command, path) }))
	}
	b.row("`lab "+command+"`, 500 generated steps", brief(took[1]), "5 steps: "+brief(took[0]),
		"at most 100x", ratio(took[1], took[0]) <= 100)
}

func benchAuthoring(ctx context.Context, b *bench) {
	b.scaling(ctx, "import", ".md", 5, generatedExercise)
	b.scaling(ctx, "validate", ".yaml", 5, generatedLab)
}
