// Package author drafts lab files: from nothing, from a written exercise, from a Killercoda
// scenario, or from a transcript. Nothing in its input is ever run on the host.
//
// A text goes through these stages: plain.go and dialect.go make it ordinary Markdown, and take out its
// hidden folds; section.go and chunk.go cut it into steps; item.go and listing.go sort a step's code into
// commands, output and files; ways.go sets alternatives aside; visit.go deals with other shells; script.go
// makes the actions; and supply.go gives the lab what those need.
package author

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/labs"
)

//go:embed starter.yaml
var starter string

// Starter returns a small, commented lab that is ready to run.
func Starter(id string) []byte {
	return []byte(strings.Replace(starter, "id: my-lab", fmt.Sprintf("id: %q", id), 1))
}

// IDOf makes a lab's id from the name of a file.
func IDOf(file string) string {
	base := filepath.Base(file)
	return slug(strings.TrimSuffix(base, filepath.Ext(base)), "my-lab")
}

var notInID = lazyregexp.New(`[^a-z0-9]+`)

// slug makes an id of whole words of text.
func slug(text, fallback string) string {
	const most = 48
	id := strings.Trim(notInID().ReplaceAllString(strings.ToLower(text), "-"), "-")
	if len(id) > most {
		id = id[:most]
		if i := strings.LastIndexByte(id, '-'); i > 0 {
			id = id[:i]
		}
	}
	if id == "" {
		return fallback
	}
	return id
}

// names hands out ids that have not been used.
type names map[string]int

func (used names) unique(id string) string {
	free := id
	for used[free] > 0 {
		used[id]++
		free = fmt.Sprintf("%s-%d", id, used[id])
	}
	used[free]++
	return free
}

// actionLists returns every list of actions in a lab, in the order in which they run.
func actionLists(lab *labs.Lab) [][]labs.Action {
	lists := [][]labs.Action{lab.Setup}
	for _, step := range lab.Steps {
		lists = append(append(lists, step.Setup, step.Do), step.Also...)
		lists = append(lists, step.Verify)
	}
	return append(lists, lab.Teardown)
}

const (
	noCommand = "This step has no command. Add the solution under `do`, or keep it as a question with `ask`."
	noCheck   = "Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one."
)

func isAsked(a labs.Action) bool { return a.Expect != nil && a.Within == 0 }

// noteUnchecked marks a step that could be passed by doing nothing.
func noteUnchecked(step *labs.Step) {
	switch {
	case len(step.Verify) > 0 || slices.ContainsFunc(step.Do, isAsked):
	case len(step.Do) == 0:
		step.Todo = append(step.Todo, noCommand)
	default:
		step.Todo = append(step.Todo, noCheck)
	}
}

// maxDrafted is how many steps and actions a draft may have. Writing each as YAML takes kilobytes of memory.
const maxDrafted = 5000

func checkSize(lab *labs.Lab) error {
	size := len(lab.Steps)
	for _, actions := range actionLists(lab) {
		size += len(actions)
	}
	if size > maxDrafted {
		return fault.Inputf("more than %d steps and commands, the limit for a draft", maxDrafted)
	}
	return nil
}
