package grader

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A finding is one way in which the guest is not as a probe wants it, in a learner's words.
type finding struct {
	text string
	// firm means that no work of the cluster's will mend it.
	firm bool
}

// untold stands in a wording for what must not be said, or cannot be put into words. No value that is told has it.
const untold = "\x00"

// notAsAsked ends a finding that does not say what is wanted.
const notAsAsked = "not what the step asks for"

// An inspection gathers the findings of one probe that failed.
type inspection struct {
	*action
	in       *activation
	target   *target
	secrets  *secrets
	findings []finding
	// field is the one that the finding in hand is about, if any, and values are those put into words for it.
	field  string
	values []string
}

// inspect says how the last try of a probe falls short.
func (r *grading) inspect(a *action, last *transcript.Command, hidden *secrets) []finding {
	e := recorded(last)
	bindings, _ := r.scope.bindings(a, e)
	in := &activation{evidence: e, vars: bindings[0], version: r.scope.version, budget: &budget{left: baseBudget}}
	n := &inspection{action: a, in: in, target: a.target(), secrets: hidden}
	n.run()
	if in.budget.refusals > 0 { // what could not be worked out would seem to be missing
		return nil
	}
	return n.findings
}

func (n *inspection) run() {
	exit := matcher{action: n.action, in: *n.in}
	exit.checkExit()
	wrongExit := len(exit.mismatches) > 0
	if wrongExit && n.failure() || n.emptyList() {
		return
	}
	if n.Expect != nil {
		n.text(n.outputName(), n.in.Stdout, n.Expect.Stdout)
		n.text("the error output", n.in.Stderr, n.Expect.Stderr)
		n.text(n.outputName(), n.in.both(), n.Expect.Output)
	}
	for _, e := range n.asserts {
		n.assert(e)
	}
	if len(n.findings) == 0 && (wrongExit && n.in.Stdout != "" || len(n.Capture) > 0 && n.in.Stdout == "") {
		n.say(n.outputName() + " is " + n.now(n.in.Stdout) + ", which is " + notAsAsked)
	}
}

// assert explains an assert, if it does not hold.
func (n *inspection) assert(e *expression) {
	c := claim{inspection: n, parts: &explanation{expression: e, in: n.in}}
	for _, format := range []string{"json", "yaml"} {
		if e.reads[format] && types.IsError(c.parts.value(format)) {
			isNot := " not " + strings.ToUpper(format)
			n.say(n.outputName()+" is "+n.now(n.in.Stdout)+", which is"+isNot, n.outputName()+" is"+isNot)
			return
		}
	}
	c.require(e.tree.Expr(), true)
}

// say adds a finding, in the first of the wordings that tells nothing that it should not.
func (n *inspection) say(wordings ...string) {
	found := finding{firm: n.target.isDeclared(n.field)}
	if i := slices.IndexFunc(wordings, func(w string) bool { return !strings.Contains(w, untold) }); i >= 0 {
		found.text = wordings[i]
		if i == 0 && differInCapitals(n.values) {
			found.text += " (mind the capitals)"
		}
	}
	n.findings = append(n.findings, found)
	n.field, n.values = "", nil
}

func differInCapitals(values []string) bool {
	return slices.ContainsFunc(values, func(a string) bool {
		return slices.ContainsFunc(values, func(b string) bool { return a != b && strings.EqualFold(a, b) })
	})
}

// against adds a finding that sets what a subject is against what is wanted, or says as much of that as it may.
func (n *inspection) against(subject, now, wanted string) {
	n.say(subject+" is "+now+"; wanted "+wanted,
		subject+" is "+now+", which is "+notAsAsked,
		subject+" is "+notAsAsked+"; wanted "+wanted,
		subject+" is "+notAsAsked)
}

// now puts into words a value that is there.
func (n *inspection) now(value string) string {
	value = text.Clip(value, maxValue)
	// What the step tells them to write is no secret, though it may happen to be an answer too.
	given := n.target.isDeclared(n.field) && n.secrets.isShown(value)
	if !given && n.secrets.isIn(value) {
		return untold
	}
	n.values = append(n.values, value)
	switch {
	case value == "":
		return "empty"
	case strings.ContainsAny(value, " ,;") || !strconv.CanBackquote(value):
		return strconv.Quote(value)
	}
	return value
}

// wanted puts into words a value that the lab wants. A probe of plain files is how a lab takes a written
// result, so what it wants is told only if the step's text has it.
func (n *inspection) wanted(value string) string {
	if len(n.script.calls) == 0 && !n.secrets.isShown(value) {
		return untold
	}
	if !n.target.isDeclared(n.field) && n.secrets.mayComeToAnswer(value) {
		return untold
	}
	return n.now(value)
}

// name puts into words the name of something that the probe reads.
func (n *inspection) name(name string) string {
	if strings.Contains(name, untold) || n.secrets.isUntoldName(name) {
		return untold
	}
	return text.Clip(name, maxValue)
}

var notFoundError = lazyregexp.New(`Error from server \(NotFound\): (\S+) "([^"\n]+)" not found`)

// failure explains a wrong exit status, if it can, and reports whether it did.
func (n *inspection) failure() bool {
	missing := notFoundError().FindStringSubmatch(n.in.Stderr)
	isAside := func(m message) bool { return m.warning || m.remark }
	messages := slices.DeleteFunc(stderrMessages(n.in.Stderr, true, FromShell), isAside)
	switch {
	case n.in.ended == transcript.TimedOut:
		n.say("the check had no result in " + text.Duration(n.Timeout))
	case n.in.exit == 0 && n.target != nil && n.target.name != "":
		n.stillThere()
	case n.in.exit == 0:
		n.say("it succeeds, and the step wants it to fail")
	case missing != nil:
		k := kindNamed(missing[1])
		n.say(fmt.Sprintf(`there is no %s "%s"%s`, n.name(k.name), n.name(missing[2]), n.place(k)),
			"something that the step asks for does not exist")
		n.findings[0].firm = k.declared
	case containsAny(n.in.Stderr, "The connection to the server", "Unable to connect to the server"):
		n.say("the API server does not answer")
	case len(messages) > 0:
		said := messages[len(messages)-1].text
		n.say("the check fails with "+n.now(text.OneLine(said)), "the check fails with an error")
	default:
		return false
	}
	return true
}

// stillThere says that the one object which the probe reads should have gone.
func (n *inspection) stillThere() {
	n.say(fmt.Sprintf(`%s "%s" is still there`, n.name(n.target.kind.name), n.name(n.target.name)),
		"something is still there that should have gone")
}

// place names the namespace in which objects of a kind were looked for, unless that is the usual one.
func (n *inspection) place(k kind) string {
	if n.target == nil || k.global || n.target.namespace == "" || n.target.namespace == "default" {
		return ""
	}
	return " in namespace " + n.name(n.target.namespace)
}

// emptyList explains a list with nothing in it, and reports whether that is what the probe found.
func (n *inspection) emptyList() bool {
	if n.target == nil || n.in.Stdout != "" || !strings.HasPrefix(n.in.Stderr, "No resources found") {
		return false
	}
	none := "there are no " + n.name(n.target.kind.plural)
	if n.target.selector != "" && !strings.Contains(n.target.selector, "$") {
		none += " with the label " + n.name(n.target.selector)
	}
	n.say(none+n.place(n.target.kind), "something that the step asks for does not exist")
	return true
}

// outputName is what the probe's output is to a learner, who has not seen its command.
func (n *inspection) outputName() string {
	if n.target != nil && n.target.field() != "" {
		return n.target.field()
	}
	if words := n.words(); len(words) == 2 && words[0] == "cat" {
		return "the text of " + strings.Replace(words[1], "$HOME", "~", 1)
	}
	return "the output"
}

// text explains the claims about one stream that do not hold.
func (n *inspection) text(subject, actual string, want *labs.Text) {
	if want == nil {
		return
	}
	about := func() {
		if n.target != nil {
			n.field = n.target.field()
		}
	}
	if want.Equals != nil && trimEnd(*want.Equals) != actual {
		about()
		n.unequal(subject, actual, trimEnd(*want.Equals))
	}
	for _, needle := range want.Contains {
		if !strings.Contains(actual, needle) {
			about()
			n.lacking(subject, actual, needle)
		}
	}
	for _, needle := range want.Lacks {
		if strings.Contains(actual, needle) {
			about()
			n.say(subject+" has "+n.now(needle)+" in it, and should not", subject+" is "+notAsAsked)
		}
	}
	for _, pattern := range want.Matches {
		if !pattern.MatchString(actual) {
			about()
			n.against(subject, n.now(actual), n.pattern(pattern.String()))
		}
	}
}

// pattern puts a regular expression into words. One cannot be searched for answers, so it is told only with none open.
func (n *inspection) pattern(source string) string {
	if len(n.secrets.open) > 0 || n.wanted(source) == untold {
		return untold
	}
	return "text that matches /" + text.Clip(strings.ReplaceAll(source, untold, ""), maxValue) + "/"
}

// unequal compares two texts by the first line in which they differ.
func (n *inspection) unequal(subject, actual, wanted string) {
	if wanted == "" && n.target != nil && n.target.name != "" && !strings.Contains(n.target.output, "=") {
		n.stillThere()
		return
	}
	lines, wants := strings.Split(actual, "\n"), strings.Split(wanted, "\n")
	line := 0
	for line < min(len(lines), len(wants)) && lines[line] == wants[line] {
		line++
	}
	if len(lines) > 1 || len(wants) > 1 {
		subject = fmt.Sprintf("line %d of %s", line+1, subject)
	}
	switch line {
	case len(lines):
		n.against(subject, "missing", n.wanted(wants[line]))
	case len(wants):
		n.against(subject, n.now(lines[line]), "no such line")
	default:
		n.against(subject, n.now(lines[line]), n.wanted(wants[line]))
	}
}

// lacking explains a text that does not contain needle, by the whole of it or by its nearest line.
func (n *inspection) lacking(subject, actual, needle string) {
	if !strings.Contains(actual, "\n") && len(actual) <= maxValue {
		n.against(subject, n.now(actual), "text containing "+n.wanted(needle))
		return
	}
	lacks := subject + " does not contain " + n.wanted(needle)
	nearest := untold
	if line := nearestLines(needle, actual[:min(len(actual), maxCompared)], strings.ToLower); line != "" {
		nearest = n.now(strings.TrimSpace(line))
	}
	n.say(lacks+"; the nearest is "+nearest, lacks, subject+" is "+notAsAsked)
}
