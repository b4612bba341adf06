//go:build linux

package shim

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// CallCommand is the command of `lab` that is a shim for the program at the path that follows.
const CallCommand = "record-call"

// A launcher is a program that runs the command in its arguments. Given a full
// path, it would pass by the shim in PATH.
type launcher struct {
	valued   string // its one-letter options that take a value
	long     string // and its long ones
	idle     string // its one-letter options with which it runs nothing
	operands int    // how many come before the command
}

var launchers = map[string]launcher{
	"sudo": {
		valued: "CDRTUgprtu", idle: "el",
		long: "chdir chroot close-from command-timeout group host other-user prompt role type user",
	},
	"env":     {valued: "CSau", long: "argv0 chdir split-string unset"},
	"nice":    {valued: "n", long: "adjustment"},
	"nohup":   {},
	"timeout": {valued: "ks", long: "kill-after signal", operands: 1},
	"watch":   {valued: "nq", long: "equexit interval"},
	"xargs":   {valued: "EILPadns", long: "arg-file delimiter max-args max-chars max-procs process-slot-var"},
}

// Launchers names the programs that need a shim although their own calls are not recorded.
func Launchers() []string { return slices.Sorted(maps.Keys(launchers)) }

// command returns the index in args of the command to be run, or -1.
func (l launcher) command(args []string) int {
	operands := l.operands
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case strings.HasPrefix(arg, "--"):
			if slices.Contains(strings.Fields(l.long), arg[2:]) {
				i++
			}
		case strings.HasPrefix(arg, "-"):
			switches := arg
			valued := strings.IndexAny(arg, l.valued)
			if valued >= 0 {
				switches = arg[:valued]
			}
			if strings.ContainsAny(switches, l.idle) {
				return -1
			}
			if valued == len(arg)-1 {
				i++
			}
		case strings.Contains(arg, "="): // a variable
		case operands > 0:
			operands--
		default:
			return i
		}
	}
	return -1
}

// divert returns args with a shim before the command, if that is the path of a program that has one.
func (l launcher) divert(args []string) []string {
	i := l.command(args)
	if i < 0 || !strings.Contains(args[i], "/") || isSelf(args[i]) {
		return args
	}
	if _, err := exec.LookPath(args[i]); err != nil {
		return args // the launcher has its own words for that
	}
	shim, _ := exec.LookPath(filepath.Base(args[i]))
	self, err := os.Executable()
	if err != nil || !isSelf(shim) {
		return args
	}
	return slices.Insert(slices.Clone(args), i, self, CallCommand)
}
