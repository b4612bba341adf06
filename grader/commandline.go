package grader

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/bash"
	"example.com/lab/internal/text"
)

// A LineCommand is one of the commands in a line of bash. One that only the shell carries
// out, such as an assignment or a function's definition, has no Program.
type LineCommand struct {
	// Wrappers are the words before the program, such as sudo and its flags.
	Wrappers []string
	// Program has no folder, and is kubectl for k.
	Program string
	// Verb is set for the programs whose verbs the grader knows.
	Verb string
	Args []string

	Background bool // it is, or is part of, a job started with &
	HasInput   bool // its stdin is a pipe, a file or a here-document
	Writes     bool // it sends output to a file
	Appends    bool // it does so with >>
}

// CommandsOf returns the commands in a line of bash in the order that they are written, with
// those in substitutions and in `bash -c`. It reports false if the line does not parse.
func CommandsOf(line string) ([]LineCommand, bool) {
	file, err := bash.Parse(line)
	if err != nil {
		return nil, false
	}
	return commandsIn(file, LineCommand{}), true
}

// commandsIn returns the commands below root, which inherit the streams of outer.
func commandsIn(root syntax.Node, outer LineCommand) []LineCommand {
	var found []LineCommand
	syntax.Walk(root, func(node syntax.Node) bool {
		stmt, ok := node.(*syntax.Stmt)
		if ok {
			found = append(found, commandsOfStatement(stmt, outer)...)
		}
		return !ok
	})
	return found
}

func commandsOfStatement(stmt *syntax.Stmt, outer LineCommand) []LineCommand {
	c := outer.redirected(stmt)
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		right := c
		right.HasInput = c.HasInput || command.Op == syntax.Pipe || command.Op == syntax.PipeAll
		return append(commandsIn(command.X, c), commandsIn(command.Y, right)...)
	case *syntax.CallExpr:
		call := c.called(wordsOf(command))
		found := append([]LineCommand{call}, commandsIn(command, outer)...)
		if text.Among(call.Program, "bash sh") && len(call.Args) > 1 && call.Args[0] == "-c" {
			if script, err := bash.Parse(call.Args[1]); err == nil {
				found = append(found, commandsIn(script, c)...)
			}
		}
		return found
	case *syntax.FuncDecl, nil:
		return []LineCommand{c}
	}
	return append([]LineCommand{c}, commandsIn(stmt.Cmd, c)...)
}

// redirected returns c with the streams that a statement gives it.
func (c LineCommand) redirected(stmt *syntax.Stmt) LineCommand {
	c.Background = c.Background || stmt.Background
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.RdrIn, syntax.RdrInOut, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
			c.HasInput = true
		case syntax.AppOut, syntax.AppAll:
			c.Writes, c.Appends = true, true
		case syntax.DplOut:
		default:
			c.Writes = c.Writes || literal(r.Word) != "/dev/null"
		}
	}
	return c
}

// called returns c with the program and arguments that words name.
func (c LineCommand) called(words []string) LineCommand {
	own := unwrap(words)
	c.Wrappers = slices.Clip(words[:len(words)-len(own)])
	if len(own) > 0 {
		c.Program, c.Args = path.Base(own[0]), own[1:]
	}
	if s, ok := signatureOf(words); ok {
		c.Program, c.Verb = s.program, s.verb
	}
	return c
}
