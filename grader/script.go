package grader

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/bash"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// A script is what grading needs to know of some bash text.
type script struct {
	calls []signature // those whose output it prints, in order
	// simple means that it is one call, whose streams and status are its own.
	simple     bool
	endsInCall bool // its status is that of its last call
	merges     bool // it sends a stderr to stdout
	cannotFail bool // its status is always 0
	// outline is the same for two scripts that differ only in their calls' arguments.
	outline string
	others  []otherCommand
	// requests are all its calls, printed or not.
	requests    []request
	savesOutput bool // it redirects to a file
}

// An otherCommand is a command of a script that is not a call: a utility, a builtin or a compound command.
type otherCommand struct {
	words []string
	fed   bool // its only input is a pipe
}

// parseScript reads text as bash, adding the functions that it defines to
// functions. Text that does not parse, or is past the limits of bash.Parse, names no call.
func parseScript(text string, functions map[string]bool) script {
	file, err := bash.Parse(text)
	if err != nil || len(file.Stmts) == 0 {
		return script{}
	}
	w := scriptWalker{functions: functions, fed: map[*syntax.Stmt]bool{}}
	w.walk(file, false)
	w.outline = strings.Join(w.tokens, "\x00")
	last := file.Stmts[len(file.Stmts)-1]
	w.endsInCall, w.cannotFail = w.isCall(last), !w.exits && neverFails(last)
	_, single := last.Cmd.(*syntax.CallExpr)
	w.simple = single && len(file.Stmts) == 1 && w.endsInCall && !w.redirects
	if len(w.calls) == 0 {
		w.calls = w.substituted
	}
	return w.script
}

// plainScript is the same for two texts that differ only in comments, layout and secrets.
func plainScript(text string) string {
	if len(text) > bash.MaxSize {
		return text
	}
	text = transcript.Redact(text)
	file, err := bash.Parse(text)
	var plain strings.Builder
	if err != nil || syntax.NewPrinter(syntax.SingleLine(true)).Print(&plain, file) != nil {
		return strings.TrimSpace(text)
	}
	return plain.String()
}

// plainScripts returns a plainScript that parses each text once.
func plainScripts() func(text string) string {
	known := map[string]string{}
	return func(text string) string {
		if _, ok := known[text]; !ok {
			known[text] = plainScript(text)
		}
		return known[text]
	}
}

type scriptWalker struct {
	script
	functions   map[string]bool
	fed         map[*syntax.Stmt]bool
	tokens      []string
	substituted []signature // calls inside $(…)
	redirects   bool
	exits       bool // it may end before its last command
}

func (w *scriptWalker) walk(root syntax.Node, substituted bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.FuncDecl:
			w.functions[n.Name.Value] = true
			w.others = append(w.others, otherCommand{words: []string{"function"}})
			return false
		case *syntax.CmdSubst:
			for _, stmt := range n.Stmts {
				w.walk(stmt, true)
			}
			return false
		case *syntax.BinaryCmd:
			w.tokens = append(w.tokens, n.Op.String())
			w.fed[n.Y] = n.Op == syntax.Pipe || n.Op == syntax.PipeAll
			w.merges = w.merges || n.Op == syntax.PipeAll
		case *syntax.Stmt:
			return w.statement(n, substituted)
		}
		return true
	})
}

// statement notes one command, and reports whether what is inside it matters too.
func (w *scriptWalker) statement(stmt *syntax.Stmt, substituted bool) bool {
	fed := w.fed[stmt]
	w.tokens = append(w.tokens, fmt.Sprintf("%T %t", stmt.Cmd, stmt.Negated))
	var input []string
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.RdrIn, syntax.RdrInOut, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
			fed = false
			input = append(input, literal(r.Word), literal(r.Hdoc))
		default:
			w.redirects = true
			w.savesOutput = w.savesOutput || r.Op != syntax.DplOut && literal(r.Word) != "/dev/null"
			w.merges = w.merges || r.Op == syntax.DplOut && r.Word.Lit() == "1"
			w.tokens = append(w.tokens, r.Op.String())
		}
	}
	command, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		if _, joins := stmt.Cmd.(*syntax.BinaryCmd); !joins && stmt.Cmd != nil {
			w.others = append(w.others, otherCommand{words: []string{fmt.Sprintf("%T", stmt.Cmd)}})
		}
		return true
	}
	words := wordsOf(command)
	if s, ok := w.signature(words); ok {
		w.tokens = append(w.tokens, s.String())
		w.note(s, words, substituted)
		return false
	}
	w.tokens = append(append(w.tokens, words...), input...)
	w.others = append(w.others, otherCommand{words, fed})
	inner := unwrap(words)
	if len(inner) > 0 && text.Among(inner[0], "exit return set exec") {
		w.exits = true
	}
	if len(inner) > 2 && text.Among(inner[0], "bash sh") && inner[1] == "-c" {
		nested := parseScript(inner[2], w.functions)
		w.calls, w.requests = append(w.calls, nested.calls...), append(w.requests, nested.requests...)
	}
	return true
}

func (w *scriptWalker) signature(words []string) (signature, bool) {
	s, ok := signatureOf(words)
	return s, ok && (!w.functions[s.program] || s.program == kubectl)
}

func (w *scriptWalker) note(s signature, words []string, substituted bool) {
	w.requests = append(w.requests, requestOf(s, words))
	if substituted {
		w.substituted = append(w.substituted, s)
		return
	}
	w.calls = append(w.calls, s)
}

// isCall reports whether stmt's status is that of the call with which it ends.
func (w *scriptWalker) isCall(stmt *syntax.Stmt) bool {
	if stmt.Negated || stmt.Background {
		return false
	}
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return command.Op != syntax.OrStmt && w.isCall(command.Y)
	case *syntax.CallExpr:
		words := wordsOf(command)
		_, ok := w.signature(words)
		wrappers := words[:len(words)-len(unwrap(words))]
		repeatsOrEnds := func(word string) bool { return text.Among(word, "timeout watch xargs") }
		return ok && !slices.ContainsFunc(wrappers, repeatsOrEnds)
	}
	return false
}

// neverFails reports whether stmt exits 0 whatever state the guest is in.
func neverFails(stmt *syntax.Stmt) bool {
	opensFile := func(r *syntax.Redirect) bool { return r.Op != syntax.DplOut }
	if stmt.Negated || slices.ContainsFunc(stmt.Redirs, opensFile) {
		return false
	}
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		switch command.Op {
		case syntax.AndStmt:
			return neverFails(command.X) && neverFails(command.Y)
		case syntax.OrStmt:
			return neverFails(command.X) || neverFails(command.Y)
		}
		if last, ok := command.Y.Cmd.(*syntax.CallExpr); ok {
			if words := wordsOf(last); isFilter(words) && !text.Among(words[0], "grep egrep fgrep jq") {
				return true
			}
		}
		return neverFails(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && text.Among(command.Args[0].Lit(), "true : echo printf sleep")
	}
	return false
}

func wordsOf(command *syntax.CallExpr) []string {
	words := make([]string, len(command.Args))
	for i, arg := range command.Args {
		words[i] = literal(arg)
	}
	return words
}

// literal returns a word without its quotes. Whatever the shell would expand starts with "$".
func literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var text strings.Builder
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Lit:
			text.WriteString(n.Value)
		case *syntax.SglQuoted:
			text.WriteString(n.Value)
		case *syntax.ParamExp, *syntax.ArithmExp:
			text.WriteString("$")
		case *syntax.CmdSubst, *syntax.ProcSubst:
			text.WriteString("$()")
			return false
		}
		return true
	})
	return strings.TrimPrefix(text.String(), `\`)
}

// hasCall reports whether the script has a call with that program and verb.
func (s *script) hasCall(call signature) bool {
	return slices.ContainsFunc(s.calls, func(own signature) bool { return own.covers(call) })
}

// onlyFiltered reports whether all that typed can print comes from calls that s
// names, through s's own filters or through ones that cannot make text up.
func (s *script) onlyFiltered(typed script) bool {
	for _, other := range typed.others {
		same := func(own otherCommand) bool { return own.fed && slices.Equal(own.words, other.words) }
		if !other.fed || !isFilter(other.words) && !slices.ContainsFunc(s.others, same) {
			return false
		}
	}
	isForeign := func(call signature) bool { return !s.hasCall(call) }
	return len(typed.calls) > 0 && !slices.ContainsFunc(typed.calls, isForeign)
}

// isFilter reports whether a command prints only parts or counts of its stdin.
func isFilter(words []string) bool {
	if len(words) == 0 {
		return false
	}
	var g grammar
	allowed := 0 // operands that are not files
	name := path.Base(words[0])
	switch name {
	case "grep", "egrep", "fgrep":
		g.valued, allowed = "-A -B -C -m", 1
		if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--label") }) {
			return false
		}
	case "jq":
		allowed = 1
	case "head", "tail":
		g.valued = "-n -c"
	case "cut", "sort":
		g.valued = "-d -f -c -k -t"
	case "cat", "wc", "uniq", "column", "less":
	case "tee":
		return true
	default:
		return false
	}
	var operands []string
	for rest := g.operands(words[1:]); len(rest) > 0; rest = g.operands(rest[1:]) {
		operands = append(operands, rest[0])
	}
	if name == "jq" && len(operands) == 1 &&
		(!strings.HasPrefix(operands[0], ".") || strings.Contains(operands[0], `"`)) {
		return false
	}
	return len(operands) <= allowed
}
