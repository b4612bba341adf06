package labs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/lab/internal/text"
)

// complete fills in a struct's defaults and checks how its keys fit together.
// Key is the one under which it was written, such as "verify".
func (p *parser) complete(v any, key string, m mapping) {
	switch v := v.(type) {
	case *Lab:
		v.KubernetesLine = m.keys["kubernetes"]
		v.FilesLine = m.keys["files"]
		p.completeLab(v)
		p.checkFiles(v.Files, m.keys["files"])
	case *Cluster:
		if v.None && (v.KeepTaint || len(v.FeatureGates) > 0) {
			p.report(m.keys["init"], "pass them to kubeadm in the lab's own steps",
				"with `init: false` there is no cluster for `feature_gates` or `keep_taint` to change")
		}
		if v.None && len(v.Addons) > 0 {
			p.report(m.keys["addons"], "remove one of the two", "with `init: false` there is no cluster for `addons`")
		}
	case *Step:
		p.completeStep(v, m)
	case *Action:
		p.completeAction(v, key, m)
	case *Expect:
		if len(m.keys) == 0 && !m.doubtful {
			p.report(m.line, "write `exit: 0` if that is the whole claim", "an empty `expect` checks nothing")
		}
		// A stop has another default, so completeAction must know that none was given.
		if !m.has("exit") {
			v.Exit = exitUnset
		}
	case *Question:
		p.completeQuestion(v, m)
	case *Answer:
		p.completeAnswer(v, m)
	case *Text:
		p.completeText(v, key, m)
	}
}

var exitUnset = Exit{Code: -1}

// unique reports each item after the first that has a given name.
func unique[T any](p *parser, what string, items []T, name func(T) (string, int)) {
	seen := map[string]int{}
	for _, item := range items {
		id, line := name(item)
		if first, twice := seen[id]; twice && id != "" {
			p.report(line, "rename or remove one of them", "%s `%s` is already on line %d", what, id, first)
		} else {
			seen[id] = line
		}
	}
}

func (p *parser) completeLab(lab *Lab) {
	lab.Title = cmp.Or(strings.TrimSpace(lab.Title), lab.ID)
	unique(p, "step", lab.Steps, func(s Step) (string, int) { return s.ID, s.Line })
	unique(p, "image", lab.Images, func(i Image) (string, int) { return i.Name, i.Line })
	p.followJobs(lab.Setup)
	for _, step := range lab.Steps {
		p.followJobs(step.Setup)
		for _, way := range slices.Concat(step.Also, step.Wrong) {
			p.followJobsAside(way)
		}
		p.followJobs(step.Do)
	}
	p.followJobs(lab.Teardown)
}

func (p *parser) checkFiles(files []string, line int) {
	for _, file := range files {
		if slices.Contains(strings.Split(file, "/"), "..") {
			p.report(line, "put it in the lab file's folder, and name it without `..`",
				"%s in `files` may lead out of the lab's folder", quote(file))
		}
	}
}

func (p *parser) completeStep(s *Step, m mapping) {
	s.Title = cmp.Or(strings.TrimSpace(s.Title), s.ID)
	unique(p, "question", s.Ask, func(q Question) (string, int) { return q.ID, q.Line })
	if p.checkHasPoints {
		sum := s.CheckPoints()
		if m.has("points") && s.Points != sum && !p.faultySince(m.line) {
			p.report(m.keys["points"], "remove the step's `points`: it is worth the sum of its checks'",
				"step `%s` has `points: %v`, and its checks' points come to %v", s.ID, s.Points, sum)
		}
		s.Points = sum
	}
	checksNothing := len(s.Do)+len(s.Verify)+len(s.Ask) == 0 && !p.inHandout
	if checksNothing && s.Points > 0 && !m.doubtful && !p.faultySince(m.line) {
		p.report(m.line, "add `do`, `verify` or `ask`, or give a step that is only for reading `points: 0`",
			"step `%s` has nothing to check", s.ID)
	}
}

// faultySince reports whether the latest problem is at or below a line, in
// which case it may well be the cause of what is missing there.
func (p *parser) faultySince(line int) bool {
	return len(p.problems) > 0 && p.problems[len(p.problems)-1].Line >= line
}

// A job is what is known of a background job at one point of the lab.
type job struct {
	line    int // of the action that last started or stopped it
	running bool
	certain bool // no `when` stood on that action
	tty     bool
}

// followJobsAside follows actions that run in place of a solution, and so leave later steps' jobs as they were.
func (p *parser) followJobsAside(actions []Action) {
	all := p.jobs
	p.jobs = map[string]job{}
	for _, a := range actions {
		name := cmp.Or(a.Background, a.Stop)
		if before, known := all[name]; known {
			p.jobs[name] = before
		}
	}
	p.followJobs(actions)
	p.jobs = all
}

func (p *parser) followJobs(actions []Action) {
	for _, a := range actions {
		name := cmp.Or(a.Background, a.Stop)
		if name == "" {
			continue
		}
		before, known := p.jobs[name]
		certain := before.certain && a.When == nil
		switch {
		case a.Background != "" && before.running && certain:
			p.report(a.Line, "stop it first, or choose another name", "job `%s` is already running, since line %d",
				name, before.line)
		case a.Background != "":
		case !known:
			hint := "start it in an earlier action, with `background: " + name + "`"
			if len(p.jobs) <= maxCandidates {
				if meant := text.Nearest(name, slices.Sorted(maps.Keys(p.jobs))); meant != "" {
					hint = "did you mean `" + meant + "`?"
				}
			}
			p.report(a.Line, hint, "there is no job `%s` to stop", name)
			continue
		case !before.running && certain:
			p.report(a.Line, "remove one of the two; a job ends with the lab in any case",
				"job `%s` was already stopped on line %d", name, before.line)
		case before.tty:
			p.checkTerminal(&a)
		}
		p.jobs[name] = job{a.Line, a.Background != "", a.When == nil, a.TTY}
	}
}

// verbs are the keys of which an action has exactly one.
var verbs = []string{"run", "write", "stop"}

// A clash lists keys that mean nothing beside another.
type clash struct {
	key     string
	without []string
	hint    string
}

var clashes = []clash{
	{
		"write", []string{"background", "tty", "send", "within", "holds", "capture"},
		"`write` only saves its `content`: check the file in a `run` of its own",
	},
	{
		"background", []string{"within", "holds", "timeout", "expect", "capture"},
		"a job returns at once: judge its output, or wait for it, on its `stop`",
	},
	{
		"stop", []string{"background", "tty", "send"},
		"a `stop` takes `within`, `holds`, `expect` and `capture`; the rest belongs on a `run`",
	},
}

func (p *parser) completeAction(a *Action, section string, m mapping) {
	if a.Expect != nil && a.Expect.Exit == exitUnset {
		a.Expect.Exit = Exit{}
		if m.has("stop") {
			a.Expect.Exit.Kind = ExitAny
		}
	}
	given := slices.DeleteFunc(slices.Clone(verbs), func(key string) bool { return !m.has(key) })
	switch {
	case len(given) > 1:
		p.report(m.keys[given[1]], "start each action with its own `- `", "an action cannot have both `%s` and `%s`",
			given[0], given[1])
		a.Stop = "" // or it would be a second problem, of a job that nothing started
		return
	case len(given) == 0 && !m.doubtful:
		p.report(m.line, "a stray `- ` may have cut it off from the action above",
			"an action needs one of `run`, `write` and `stop`")
		return
	}
	for _, c := range clashes {
		for _, other := range c.without {
			if m.has(c.key) && m.has(other) {
				p.report(m.keys[other], c.hint, "`%s` does not go with `%s`", other, c.key)
			}
		}
	}
	switch {
	case m.doubtful:
	case m.has("write") && !m.has("content"):
		p.report(m.keys["write"], "add `content`; an empty file is `content: \"\"`", "`write` has no `content`")
	case m.has("content") && !m.has("write"):
		p.report(m.keys["content"], "name the file with `write`", "`content` goes only with `write`")
	case m.has("send") && m.has("run") && !a.TTY:
		p.report(m.keys["send"], "add `tty: true`", "`send` needs a terminal")
	}
	if a.TTY {
		p.checkTerminal(a)
	}
	p.checkSection(a, section, m)
	p.completeCheck(a, section, m)

	waits := m.has("within") || m.has("holds")
	if e := a.Expect; e != nil && e.Exit.Kind == ExitAny && (waits || section == "verify") && len(a.Capture) == 0 &&
		e.Stdout == nil && e.Stderr == nil && e.Output == nil && len(e.Assert) == 0 && !p.faultySince(m.line) {
		p.report(m.keys["expect"], "say what the output must show",
			"`exit: any` alone cannot fail, so nothing is waited for or verified")
	}
}

func (p *parser) checkTerminal(a *Action) {
	if a.Expect != nil && (a.Expect.Stdout != nil || a.Expect.Stderr != nil) {
		p.report(a.Line, "use `output`", "a terminal merges the streams, so `stdout` and `stderr` cannot be judged")
	}
}

func (p *parser) checkSection(a *Action, section string, m mapping) {
	if a.Invariant && section != "verify" {
		p.report(m.keys["invariant"], "move the action to `verify`, or remove the key",
			"`invariant` has no meaning in `%s`", section)
	}
	if a.SolutionOnly && section != "do" {
		p.report(m.keys["solution_only"], "move the action to `do`, or remove the key",
			"`solution_only` has no meaning in `%s`", section)
	}
	if section != "verify" {
		return
	}
	for _, key := range []string{"write", "background", "stop"} {
		if m.has(key) {
			p.report(m.keys[key], "move the action to `do`: a verify may run many times, and must change nothing",
				"`%s` is not allowed in `verify`", key)
		}
	}
}

// completeCheck sees that `goal` and `points` stand on something that a person can be graded on.
func (p *parser) completeCheck(a *Action, section string, m mapping) {
	a.Goal = text.OneLine(a.Goal)
	p.checkHasPoints = p.checkHasPoints || m.has("points")
	for _, key := range []string{"goal", "points"} {
		switch {
		case !m.has(key) || section == "verify":
		case section != "do":
			p.report(m.keys[key], "remove the key: only `verify` and `do` hold checks",
				"`%s` has no meaning in `%s`", key, section)
		case a.SolutionOnly || !m.has("expect") && !m.doubtful:
			p.report(m.keys[key], "put it on a `verify`, or on a command with an `expect` and no `solution_only`",
				"`%s` is on an action that a person is not graded on", key)
		}
	}
}

func (p *parser) completeText(t *Text, key string, m mapping) {
	if len(m.keys) == 0 && !m.doubtful {
		p.report(m.line, "add `equals`, `contains`, `lacks` or `matches`", "an empty `%s` checks nothing", key)
	}
	if t.Equals != nil {
		t.Equals = new(strings.TrimRightFunc(*t.Equals, unicode.IsSpace))
	}
	for _, pattern := range t.Matches {
		if pattern.matchesAnything() {
			p.report(pattern.Line, "it is unanchored and can match no text at all: use + for *, or add ^ and $",
				"%s matches any text, so it cannot fail", quote(pattern.String()))
		}
	}
	wanted := map[string]bool{}
	for _, s := range t.Contains {
		wanted[s] = true
	}
	for _, s := range t.Lacks {
		if wanted[s] {
			p.report(m.keys["lacks"], "remove one of the two", "`%s` cannot both contain and lack %s", key, quote(s))
		}
	}
}
