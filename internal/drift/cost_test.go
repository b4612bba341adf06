package drift

import (
	"strings"
	"testing"

	"example.com/lab/internal/costtest"
	"example.com/lab/internal/transcript"
)

func TestComparingCostsInStepWithOutput(t *testing.T) {
	run := func(out transcript.Output) *transcript.Transcript {
		command := &transcript.Command{Step: "s", Role: transcript.Do, Text: "x", Output: out}
		return &transcript.Transcript{Records: []transcript.Record{{Command: command}}}
	}
	leaves := "[" + strings.Repeat("1,", 3000) + "1]"
	for name, out := range map[string]transcript.Output{
		"a long key":  {Stdout: `{"` + strings.Repeat("k", 100_000) + `":` + leaves + "}"},
		"deep keys":   {Stdout: strings.Repeat(`{"abcdefgh":`, 9000) + leaves + strings.Repeat("}", 9000)},
		"empty lists": {Stderr: strings.Repeat("No resources found\n", 20_000)},
	} {
		t.Run(name, func(t *testing.T) {
			costtest.AtMost(t, 50, func() {
				if r, err := Compare(nil, run(out), run(transcript.Output{})); err != nil || !r.Different {
					t.Errorf("no difference: %v", err)
				}
			})
		})
	}
}
