// Package author drafts lab files: from nothing, from a written exercise, or
// from a transcript. Nothing in its input is ever run.
package author

import (
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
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

// eachAction visits every action of a lab, in the order in which they run.
func eachAction(lab *labs.Lab, visit func(*labs.Action)) {
	lists := [][]labs.Action{lab.Setup}
	for _, step := range lab.Steps {
		lists = append(lists, step.Do, step.Verify)
	}
	for _, list := range append(lists, lab.Teardown) {
		for i := range list {
			visit(&list[i])
		}
	}
}

var (
	imageUse     = lazyregexp.New(`(?m)(?:--image[= ]|\bimage"?: *)["']?([a-z0-9][\w./:@-]{0,200})`)
	setImage     = lazyregexp.New(`\bset image\b[^|;&\n]*`)
	setImagePair = lazyregexp.New(` ["']?[\w*][\w.-]*=["']?([a-z0-9][\w./:@-]{0,200})`)
)

// listImages gives the lab the images that its commands and files name.
func listImages(lab *labs.Lab) {
	seen := map[string]bool{}
	var unserved []string
	eachAction(lab, func(a *labs.Action) {
		uses := imageUse().FindAllStringSubmatch(a.Run+"\n"+a.Content, -1)
		for _, command := range setImage().FindAllString(a.Run, -1) {
			uses = append(uses, setImagePair().FindAllStringSubmatch(command, -1)...)
		}
		for _, use := range uses {
			name := use[1]
			if seen[name] {
				continue
			}
			seen[name] = true
			switch program, _, _ := strings.Cut(path.Base(name), ":"); program {
			case "pause", "agnhost", "busybox", "nginx":
				lab.Images = append(lab.Images, labs.Image{Name: name})
			default:
				unserved = append(unserved, name)
			}
		}
	})
	if len(lab.Images) > 1 {
		lab.Todo = append(lab.Todo, "Every name in `images` will pull. Take out any that is meant to fail.")
	}
	for _, name := range unserved {
		lab.Todo = append(lab.Todo,
			fmt.Sprintf("The guest cannot pull %s. Unless it is meant to fail, add it to `images`, "+
				"with a `from` if a stand-in will do.", name))
	}
}

// noteUnchecked marks a step that could be passed by doing nothing.
func noteUnchecked(step *labs.Step) {
	for _, a := range step.Do {
		if a.Expect != nil {
			return
		}
	}
	switch {
	case len(step.Verify) > 0:
	case len(step.Do) == 0:
		step.Todo = append(step.Todo,
			"This step has no command. Add the solution under `do`, or keep it as a question with `ask`.")
	default:
		step.Todo = append(step.Todo, "Nothing here is asked of a person. Add an `expect` or a `verify`.")
	}
}

// maxDrafted is how many steps and actions a draft may have. Writing each as YAML takes kilobytes of memory.
const maxDrafted = 5000

func checkSize(lab *labs.Lab) error {
	size := len(lab.Setup) + len(lab.Teardown)
	for _, step := range lab.Steps {
		size += 1 + len(step.Do) + len(step.Verify)
	}
	if size > maxDrafted {
		return fault.Inputf("more than %d steps and commands, the limit for a draft", maxDrafted)
	}
	return nil
}
