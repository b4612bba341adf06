package author

import (
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/volatile"
	"example.com/lab/labs"
)

// A vocabulary is the words of some commands and files. Output that a text shows came from another
// cluster, on another day, and only what is made of these words is sure to come again.
type vocabulary map[string]bool

var token = lazyregexp.New(`[\p{L}\d](?:[\p{L}\d_.-]*[\p{L}\d])?`)

func (v vocabulary) add(text string) {
	for _, word := range token().FindAllString(text, -1) {
		v[word] = true
	}
}

// covers reports whether text has words, and only known ones.
func (v vocabulary) covers(text string) bool {
	words := token().FindAllString(text, -1)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !v[word] })
}

// replyVerbs has the words with which kubectl says that it has changed an object, and the verbs that say them.
var replyVerbs = map[string]string{
	"created": "create apply run", "configured": "apply", "unchanged": "apply", "replaced": "replace",
	"deleted": "delete", "scaled": "scale", "patched": "patch", "exposed": "expose", "autoscaled": "autoscale",
	"labeled": "label", "unlabeled": "label", "annotated": "annotate", "edited": "edit", "image updated": "set",
	"env updated": "set", "resource requirements updated": "set", "rolled back": "rollout", "paused": "rollout",
	"resumed": "rollout", "restarted": "rollout", "successfully rolled out": "rollout", "condition met": "wait",
	"cordoned": "cordon drain", "uncordoned": "uncordon", "drained": "drain", "tainted": "taint", "untainted": "taint",
}

var (
	replyForm = lazyregexp.New(`^([a-z][\w.]*)(?:/([\w.:-]+)| ["“]([\w.:-]+)["”]) ([a-z ]+?)(?: from \S+ namespace)?$`)
	// isCurrentKind is a kind as kubectl names it today: with its group, if it has one.
	isCurrentKind = lazyMatcher(`^(?:pod|service|configmap|secret|namespace|serviceaccount|` +
		`persistentvolume(?:claim)?|` +
		`resourcequota|limitrange|replicationcontroller|\w+\.(?:apps|batch|autoscaling|policy|[\w.]+\.\w+))$`)
)

// A reply is a line in which kubectl says what it did to an object.
type reply struct {
	kind, name, did string
	quotesName      bool
}

func replyOf(line string) (reply, bool) {
	m := replyForm().FindStringSubmatch(strings.TrimSpace(line))
	if m == nil || replyVerbs[m[4]] == "" {
		return reply{}, false
	}
	return reply{m[1], m[2] + m[3], m[4], m[3] != ""}, true
}

func isReply(line string) bool {
	_, ok := replyOf(line)
	return ok
}

// current returns the reply as kubectl words it today, or "" if the text has an older wording.
func (r reply) current() string {
	isQuotedToday := r.did == "deleted" || r.did == "successfully rolled out"
	switch {
	case r.quotesName != isQuotedToday || !isCurrentKind(r.kind) && r.did != "successfully rolled out":
		return ""
	case r.quotesName:
		return r.kind + ` "` + r.name + `" ` + r.did
	}
	return r.kind + "/" + r.name + " " + r.did
}

// canPrint reports whether a command is of a sort that could print a line.
func canPrint(command, line string) bool {
	r, isReply := replyOf(line)
	return anyCall(command, func(c call) bool {
		switch {
		case isReply:
			return c.isKubectl(replyVerbs[r.did]) && !c.args.Has("--dry-run", "-o", "--output") && !c.Writes
		case isError(line):
			return c.is("kubectl")
		case c.changesCluster():
			return c.args.Has("-o", "--output", "-i", "-it", "-ti") && !c.Writes
		}
		return !c.Writes && !c.is("mkdir cd export sleep rm cp mv chmod touch") && !strings.Contains(command, "<<")
	})
}

var (
	// lastingError is the part of an error whose wording does not change with the version or the cluster.
	lastingError = lazyregexp.New(`Error from server \(\w+\)|unknown flag: --[\w-]+|Required value|` +
		`field is immutable|` +
		`no matches for kind "\w+"(?: in version "[\w./]+")?`)
	lastingStatus = lazyregexp.New(`\s(Running|Completed|Bound|Active)\s`)
	generatedEnd  = lazyregexp.New(`(?:-<(?:hash|id)>)+$`)
	isPullFailure = lazyMatcher(`ErrImagePull|ImagePullBackOff`)
	isAboutNodes  = lazyMatcher(`\b(?:no|nodes?|version|cluster-info|kube-system|events?|top)\b| -A\b|--all-namespaces`)
)

// claimShown adds to a command, which may be nil, the claims that are safe to make from the output that a text shows.
func (s *script) claimShown(a *labs.Action, output []string) {
	const most = 20
	if a == nil {
		return
	}
	isTable := len(output) > 0 && isTableHeader(output[0])
	for _, line := range output[:min(len(output), most)] {
		line = strings.TrimSpace(line)
		switch {
		case !canPrint(a.Run, line):
		case isReply(line) || isError(line):
			s.claimQuoted(a, line)
		case isAboutNodes(a.Run):
		case isTable:
			s.claimRow(a, line)
		case s.said.covers(line) && volatile.Mask(line) == line && !isElided(line):
			s.claimWords(a, line)
		}
	}
}

// claimRow claims that a table lists an object that the text has made, with its status if that lasts.
func (s *script) claimRow(a *labs.Action, row string) {
	name, _, _ := strings.Cut(volatile.Mask(row), " ")
	stem := generatedEnd().ReplaceAllString(name, "")
	if !anyCall(a.Run, call.looks) || !s.said[stem] || isTableHeader(row) || strings.Contains(row, "Terminating") {
		return
	}
	pattern := "(?m)^" + regexp.QuoteMeta(stem)
	if stem != name {
		pattern += `-\S+`
	}
	pattern += `\s`
	if m := lastingStatus().FindStringSubmatch(row); m != nil {
		pattern += ".*" + m[1]
	}
	s.claimPattern(a, pattern)
}

// claimQuoted adds to a command, which may be nil, a claim on something that the text says it prints.
func (s *script) claimQuoted(a *labs.Action, quote string) {
	r, isReply := replyOf(quote)
	switch {
	case a == nil:
	case isReply:
		if r.current() != "" && s.said[r.name] {
			s.claimText(a, r.current())
		}
	case isError(quote):
		s.claimFailure(a, lastingError().FindString(quote))
	case isPullFailure(quote):
		s.claimPattern(a, "ErrImagePull|ImagePullBackOff") // a pod goes back and forth between them
	case volatile.Mask(quote) == quote && !blank().MatchString(quote):
		s.claimWords(a, quote)
	}
}

// claimEither adds to a command, which may be nil, a claim that it prints one of two texts.
func (s *script) claimEither(a *labs.Action, one, other string) {
	if a != nil {
		s.claimPattern(a, regexp.QuoteMeta(one)+"|"+regexp.QuoteMeta(other))
	}
}

// claimWords allows for any space between the words of a table or a description, whose columns vary in width.
func (s *script) claimWords(a *labs.Action, line string) {
	words := strings.Fields(line)
	if len(words) == 1 || !anyCall(a.Run, call.usesCluster) {
		s.claimText(a, line)
		return
	}
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	s.claimPattern(a, strings.Join(words, `\s+`))
}

func (s *script) claimFailure(a *labs.Action, phrase string) {
	if phrase == "" || len(callsOf(a.Run)) > 1 && !strings.Contains(a.Run, "<<") {
		return // in a pipeline, the status is another program's
	}
	s.claimText(a, phrase)
	if a.Expect != nil {
		a.Expect.Exit.Kind, a.Within = labs.ExitNonzero, 0
	}
}

func (s *script) claimText(a *labs.Action, text string) {
	if claims := s.claimsOf(a); !slices.Contains(claims.Contains, text) {
		claims.Contains = append(claims.Contains, text)
	}
}

func (s *script) claimPattern(a *labs.Action, pattern string) {
	const longest = 300
	re, err := regexp.Compile(pattern)
	if err != nil || len(pattern) > longest || re.MatchString("") {
		return
	}
	claims := s.claimsOf(a)
	if !slices.ContainsFunc(claims.Matches, func(p labs.Pattern) bool { return p.String() == pattern }) {
		claims.Matches = append(claims.Matches, labs.Pattern{Regexp: re})
	}
}

// claimsOf returns where to put claims on what a command prints. A page does not say which stream that
// came on, so they are about both. They go nowhere for a job, or for a text that has checks of its own.
func (s *script) claimsOf(a *labs.Action) *labs.Text {
	if s.judged || s.root || a.Background != "" {
		return &labs.Text{}
	}
	if a.Expect == nil {
		a.Expect = &labs.Expect{Output: &labs.Text{}}
	}
	if anyCall(a.Run, call.looks) && !anyCall(a.Run, call.changesCluster) && a.Expect.Exit == (labs.Exit{}) {
		a.Within = patience
	}
	return a.Expect.Output
}
