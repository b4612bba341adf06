// Package kubectl reads kubectl's command lines.
package kubectl

import (
	"slices"
	"strings"
)

// Args are the words that follow kubectl, sorted out.
type Args struct {
	// Operands start with the verb.
	Operands []string
	// Command is what follows "--".
	Command []string
	flags   map[string][]string
}

// valued are the usual flags whose value may be the next word.
var valued = strings.Fields(`-L -c -f -k -l -n -o -p -s -v --as --cluster --container --context --env
	--field-selector --filename --for --from-file --from-literal --grace-period --image --kubeconfig --kustomize
	--label-columns --labels --name --namespace --output --overrides --patch --pod-selector --port --replicas
	--request-timeout --restart --selector --sort-by --target --target-port --template --timeout --type --user`)

// Parse sorts out the words that follow kubectl.
func Parse(words []string) Args {
	a := Args{flags: map[string][]string{}}
	for i := 0; i < len(words); i++ {
		name, value, hasValue := strings.Cut(words[i], "=")
		switch {
		case words[i] == "--":
			a.Command = words[i+1:]
			return a
		case !strings.HasPrefix(name, "-"):
			a.Operands = append(a.Operands, words[i])
			continue
		case !hasValue && i+1 < len(words) && a.takesValue(name):
			i++
			value = words[i]
		}
		a.flags[name] = append(a.flags[name], value)
	}
	return a
}

func (a Args) takesValue(flag string) bool {
	followsLog := a.Operand(0) == "logs" && (flag == "-f" || flag == "-p")
	return slices.Contains(valued, flag) && !followsLog
}

// Operand returns the i-th operand, or "" if there are fewer.
func (a Args) Operand(i int) string {
	if i >= len(a.Operands) {
		return ""
	}
	return a.Operands[i]
}

// Values returns what was given for a flag under any of its names.
func (a Args) Values(names ...string) []string {
	var values []string
	for _, name := range names {
		values = append(values, a.flags[name]...)
	}
	return values
}

// Has reports whether a flag was given under any of its names.
func (a Args) Has(names ...string) bool { return len(a.Values(names...)) > 0 }
