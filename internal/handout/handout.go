// Package handout writes the copy of a lab that learners are given, with its files.
package handout

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/labs"
)

// Text returns the handout's lab file.
func Text(g *grader.Grader) ([]byte, error) {
	text, err := labs.Marshal(g.Handout())
	if err != nil {
		return nil, err
	}
	lab, err := labs.Parse("handout", text)
	if err == nil {
		_, err = grader.Compile(lab)
	}
	if err != nil {
		return nil, fault.WithHint(fault.Inputf("%s would not make a valid handout:\n%w", g.Lab().File, err),
			"a step's `setup` cannot stop a job of the solution's, or read what a `verify` captures")
	}
	return text, nil
}

// Warnings names the probes whose commands must hold what they look for, since only their status is judged.
func Warnings(lab *labs.Lab) labs.Problems {
	var warnings labs.Problems
	for _, step := range lab.Steps {
		for _, a := range step.Verify {
			e := a.Expect
			judgesOutput := e != nil && (e.Stdout != nil || e.Stderr != nil || e.Output != nil || len(e.Assert) > 0)
			if !judgesOutput && len(a.Capture) == 0 && strings.ContainsAny(a.Run, "|=[") {
				warnings = append(warnings, labs.Problem{
					File: lab.File, Line: a.Line,
					Message: "warning: learners can read this command, and it may hold what it looks for",
					Hint:    "have it print the state, and judge that in `expect`",
				})
			}
		}
	}
	return warnings
}

// Write writes the handout to a file, or into a folder, with the lab's files beside it. It returns the file.
// It writes nothing if that would replace anything but an earlier handout.
func Write(g *grader.Grader, path string) (string, error) {
	lab := g.Lab()
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) {
		path = filepath.Join(path, lab.ID+".yaml")
	}
	text, err := Text(g)
	if err != nil {
		return "", err
	}
	files, err := lab.ReadFiles()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(path)
	var inputs []string
	if !lab.IsBundled() {
		inputs = append(inputs, lab.File)
	}
	var lacking []labs.File
	for _, f := range files {
		inputs = append(inputs, filepath.Join(filepath.Dir(lab.File), f.Path), filepath.Join(dir, f.Path))
		there, err := isThere(dir, f)
		if err != nil {
			return "", err
		}
		if !there {
			lacking = append(lacking, f)
		}
	}
	if err := outfile.Check(path, outfile.Handout, inputs...); err != nil {
		return "", err
	}
	if err := outfile.Prepare(path); err != nil {
		return "", fault.Input(err)
	}
	for _, f := range lacking {
		if err := create(filepath.Join(dir, f.Path), f); err != nil {
			return "", err
		}
	}
	return path, outfile.Write(path, text, 0o666)
}

// isThere reports whether a folder has one of the lab's files already. Something else in its place is an error.
func isThere(dir string, f labs.File) (bool, error) {
	path := filepath.Join(dir, f.Path)
	info, err := os.Stat(path)
	if err != nil {
		return false, nil // creating it says what is wrong, if anything
	}
	if info.IsDir() && f.Mode.IsDir() {
		return true, nil
	}
	if info.Mode().IsRegular() && f.Mode.IsRegular() && info.Size() == int64(len(f.Content)) {
		content, err := os.ReadFile(path)
		if err != nil || bytes.Equal(content, f.Content) {
			return true, fault.Input(err)
		}
	}
	return false, fault.WithHint(fault.Inputf("%s exists, and is not the lab's file of that name", path),
		"remove it, or write the handout to a new folder")
}

func create(path string, f labs.File) error {
	if f.Mode.IsDir() {
		return os.MkdirAll(path, f.Mode.Perm())
	}
	if err := outfile.Prepare(path); err != nil {
		return err
	}
	return outfile.Create(path, f.Content, f.Mode)
}
