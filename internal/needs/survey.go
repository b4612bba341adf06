package needs

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/grader"
	"example.com/lab/internal/bash"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/labs"
)

// A survey is all that a lab uses, and all that it makes for itself.
type survey struct {
	uses []Gap
	used map[Gap]bool
	// made holds the names of its functions, aliases, packages and nodes, and each part of its files' paths.
	made    map[string]bool
	built   map[string]bool // whole names of container images
	classes map[string]bool // those for which it has storage; "" is a claim that names none

	at    Gap // where the reading has got to
	role  role
	depth int // of scripts within scripts
}

func surveyOf(lab *labs.Lab) *survey {
	s := &survey{used: map[Gap]bool{}, made: map[string]bool{}, built: map[string]bool{}, classes: map[string]bool{}}
	s.readLabFiles(lab)
	s.readActions(nil, labSetup, lab.Setup)
	for i := range lab.Steps {
		step := &lab.Steps[i]
		s.readActions(step, labsOwn, step.Setup)
		s.readActions(step, solution, step.Do)
		for _, way := range step.Also {
			s.readActions(step, otherWay, way)
		}
		s.readActions(step, labsOwn, step.Verify)
	}
	s.readActions(nil, labsOwn, lab.Teardown)
	return s
}

// A role is what some actions are to a lab.
type role int

const (
	solution role = iota
	otherWay
	labSetup // it has the learner's kubeconfig
	labsOwn  // it has a kubeconfig of its own
)

func (s *survey) readLabFiles(lab *labs.Lab) {
	const largest = 1 << 20
	files, _ := lab.ReadFiles() // a file that cannot be read is a problem, and not a warning
	for _, file := range files {
		s.at = Gap{In: file.Path}
		s.make(file.Path)
		if len(file.Content) <= largest {
			s.readFile(file.Path, string(file.Content))
		}
	}
}

func (s *survey) readActions(step *labs.Step, as role, actions []labs.Action) {
	s.role = as
	for i := range actions {
		a := &actions[i]
		s.at = Gap{Step: step, Action: a}
		if a.Write != "" {
			s.readFile(a.Write, a.Content)
		} else {
			s.readScript(a.Run)
		}
	}
}

// use notes a need, unless only the shell or a template could work out its name.
func (s *survey) use(n Need) {
	if n.Name == "" || strings.ContainsAny(n.Name, "${}<>*% \n") {
		return
	}
	use := s.at
	use.Need, use.inOtherWay = n, s.role == otherWay
	if !s.used[use] {
		s.used[use] = true
		s.uses = append(s.uses, use)
	}
}

func (s *survey) make(file string) {
	for _, part := range pathParts(file) {
		s.made[part] = true
	}
}

// pathParts returns the names in a path that tell it from other paths.
func pathParts(file string) []string {
	return slices.DeleteFunc(strings.Split(file, "/"), func(part string) bool {
		return slices.Contains([]string{"", ".", "..", "~", "$", "root", "home", "tmp"}, part)
	})
}

var shellShebang = lazyregexp.New(`^#!.*\b(?:ba)?sh\b`)

func (s *survey) readFile(name, content string) {
	s.make(name)
	if path.Ext(name) == ".sh" || shellShebang().MatchString(content) {
		s.readScript(content)
	} else {
		s.readManifests(content)
	}
}

func (s *survey) readScript(text string) {
	const deepest = 4
	if s.depth == deepest {
		return
	}
	s.depth++
	defer func() { s.depth-- }()

	commands, _ := grader.CommandsOf(text)
	for _, c := range commands {
		s.readCommand(c, text, len(commands) == 1)
	}
	if strings.ContainsAny(text, "<>") || strings.Contains(text, "()") || strings.Contains(text, "function") {
		s.readWithin(text)
	}
}

// readWithin reads a script's functions and redirections, which grader.CommandsOf passes over.
func (s *survey) readWithin(text string) {
	file, err := bash.Parse(text)
	if err != nil {
		return
	}
	source := func(n syntax.Node) string {
		return text[min(int(n.Pos().Offset()), len(text)):min(int(n.End().Offset()), len(text))]
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.FuncDecl:
			s.make(n.Name.Value)
			s.readScript(source(n.Body))
			return false
		case *syntax.Redirect:
			s.readRedirect(n, source)
		}
		return true
	})
}

// ScriptMark starts the word that ends a here-document of bash, as in <<'BASH'.
const ScriptMark = "BASH"

func (s *survey) readRedirect(r *syntax.Redirect, source func(syntax.Node) string) {
	word := strings.Trim(source(r.Word), `"'\`)
	switch {
	case r.Op == syntax.RdrOut || r.Op == syntax.AppOut:
		s.make(word)
	case r.Hdoc == nil:
	case strings.HasPrefix(word, ScriptMark):
		s.readScript(bodyOf(source(r.Hdoc), word))
	default:
		s.readFile("", bodyOf(source(r.Hdoc), word))
	}
}

// bodyOf takes from a here-document the word that ends it.
func bodyOf(document, end string) string { return strings.TrimSuffix(document, end) }
