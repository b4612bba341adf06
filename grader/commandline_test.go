package grader

import (
	"reflect"
	"testing"
)

func TestCommandsOf(t *testing.T) {
	type commands = []LineCommand
	for line, want := range map[string]commands{
		`curl "x?a=1&b=2" 2>&1 >/dev/null`: {{Program: "curl", Args: []string{"x?a=1&b=2"}}},
		`sudo -E k get po | wc >>n &`: {
			{
				Wrappers: []string{"sudo", "-E"}, Program: "kubectl", Verb: "get", Args: []string{"get", "po"},
				Background: true,
			},
			{Program: "wc", Args: []string{}, Background: true, HasInput: true, Writes: true, Appends: true},
		},
		`sh -c 'ls >f'`: {
			{Program: "sh", Args: []string{"-c", "ls >f"}},
			{Program: "ls", Args: []string{}, Writes: true},
		},
		`x=$(/bin/ls)`:  {{}, {Program: "ls", Args: []string{}}},
		`f() { vi a; }`: {{}},
		`# vi a &`:      nil,
	} {
		got, ok := CommandsOf(line)
		for i := range got {
			if len(got[i].Wrappers) == 0 {
				got[i].Wrappers = nil
			}
		}
		if !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", line, got, want)
		}
	}
	if _, ok := CommandsOf("if then"); ok {
		t.Error("a syntax error was parsed")
	}
}
