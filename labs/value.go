package labs

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"example.com/lab/internal/text"
)

// Limits on single values.
const (
	maxDuration = 24 * time.Hour
	maxPoints   = 1e6
	maxMinutes  = 24 * 60
	maxNumber   = 1e15 // whole numbers are exact up to here
)

// exitWords are the ways to write an Exit that is not a status.
var exitWords = []string{ExitNonzero: "nonzero", ExitTimeout: "timeout", ExitAny: "any"}

// value fills v from n, and reports whether v is fit to keep.
func (p *parser) value(n *yaml.Node, f field, v reflect.Value) bool {
	n = p.resolve(n, f.key)
	if n == nil {
		return false
	}
	if v.Kind() == reflect.Pointer {
		target := reflect.New(v.Type().Elem())
		ok := p.value(n, f, target.Elem())
		if ok {
			v.Set(target)
		}
		return ok
	}
	switch dst := v.Addr().Interface().(type) {
	case *string:
		return p.text(n, f, dst)
	case *bool:
		return p.boolean(n, f, dst)
	case *int:
		if f.form == "minutes" {
			return p.minutes(n, dst)
		}
		return p.format(n, dst)
	case *float64:
		if f.form == "number" {
			return p.number(n, dst)
		}
		return p.points(n, dst)
	case *Percent:
		return p.percent(n, f.key, dst)
	case *[]Action:
		if isWays(f.typ) {
			return p.way(n, f, v)
		}
	case *time.Duration:
		return p.duration(n, f.key, dst)
	case *Exit:
		return p.exit(n, dst)
	case *Pattern:
		return p.pattern(n, f.key, dst)
	case *Expr:
		dst.Line = n.Line
		return p.text(n, f, &dst.Source)
	case *[]Capture:
		return p.captures(n, dst)
	case *map[string]bool:
		return p.gates(n, f.key, dst)
	case *Image:
		if n.Kind == yaml.ScalarNode {
			dst.Line = n.Line
			return p.text(n, field{key: f.key, form: "image"}, &dst.Name)
		}
	case *Step:
		dst.Points = 1
		p.checkHasPoints = false
	case *Action:
		dst.Timeout = DefaultTimeout
	}
	if v.Kind() == reflect.Slice {
		return p.list(n, f, v)
	}
	return p.object(n, f.key, v)
}

func (p *parser) list(n *yaml.Node, f field, v reflect.Value) bool {
	items := n.Content
	switch {
	case n.Kind != yaml.SequenceNode && takesOne(v.Type().Elem()):
		items = []*yaml.Node{n}
	case n.Kind != yaml.SequenceNode:
		p.report(n.Line, "start each item with `- `", "`%s` must be a list, not %s", f.key, describe(n))
		return false
	case len(items) == 0 && needsItems(f):
		p.report(n.Line, "add an item", "`%s` is an empty list", f.key)
	}
	for _, item := range items {
		if p.room < 0 {
			return false
		}
		elem := reflect.New(v.Type().Elem()).Elem()
		if p.value(item, f, elem) {
			v.Set(reflect.Append(v, elem))
		}
	}
	return true
}

// isWays reports whether t lists ways to do a step, as `also` and `wrong` do.
func isWays(t reflect.Type) bool { return t == reflect.TypeFor[[][]Action]() }

// way reads one item of `also` or `wrong`.
func (p *parser) way(n *yaml.Node, f field, v reflect.Value) bool {
	const hint = "write each as `- [{run: COMMAND}]`, or as `- - run: COMMAND` with more actions below"
	switch {
	case n.Kind != yaml.SequenceNode:
		p.report(n.Line, hint, "each item of `%s` must be a list of actions, not %s", f.key, describe(n))
	case len(n.Content) == 0:
		p.report(n.Line, hint, "an item of `%s` has no actions", f.key)
	default:
		sound := p.list(n, f, v)
		if actions := v.Interface().([]Action); len(actions) > 0 {
			actions[0].Line = n.Content[0].Line // a way is known by this line, even if the action is an alias
		}
		return sound
	}
	return false
}

// needsItems reports whether an empty list would leave a lab or a claim with nothing to check.
func needsItems(f field) bool {
	return f.required || f.form == "fragment" || f.key == "matches" || f.key == "assert" || f.key == "choices"
}

// text takes a scalar as it was written, so that 1.30 and 010 keep their digits.
func (p *parser) text(n *yaml.Node, f field, dst *string) bool {
	if n.Kind != yaml.ScalarNode {
		p.report(n.Line, "text with `: ` in it, or that starts with `[` or `{`, needs quotes or a `|` block",
			"`%s` must be text, not %s", f.key, describe(n))
		return false
	}
	s := n.Value
	if f.form == "fragment" && n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		// Output is trimmed at its end, where the block's last newline would never be found.
		s = strings.TrimRight(s, "\n")
	}
	blank := strings.TrimSpace(s) == ""
	if form, ok := forms[f.form]; ok && !blank && !form.pattern().MatchString(s) {
		p.report(n.Line, form.hint, "`%s` cannot be %s", f.key, quote(s))
		return false
	}
	switch {
	case f.form == "fragment" && s == "":
		p.report(n.Line, "to expect no output, write `equals: \"\"`", "an empty `%s` checks nothing", f.key)
	case s == "" && f.form != "verbatim", blank && f.form != "verbatim" && f.form != "keys" && f.form != "fragment":
		p.report(n.Line, "give it a value or remove it", "`%s` is empty", f.key)
	default:
		*dst = s
		return true
	}
	return false
}

func (p *parser) boolean(n *yaml.Node, f field, dst *bool) bool {
	value := strings.ToLower(n.Value)
	if value != "true" && value != "false" {
		p.report(n.Line, "write true or false", "`%s` cannot be %s", f.key, describe(n))
		return false
	}
	*dst = (value == "true") != f.negated
	return true
}

func (p *parser) format(n *yaml.Node, dst *int) bool {
	version, err := strconv.Atoi(n.Value)
	switch {
	case err != nil || version < 1:
		p.report(n.Line, fmt.Sprintf("write `format: %d`", Format), "`format` cannot be %s", describe(n))
	case version > Format:
		p.report(n.Line, "install a newer lab", "the file is in format %d, and this program reads format %d",
			version, Format)
	default:
		*dst = version
		return true
	}
	return false
}

func (p *parser) points(n *yaml.Node, dst *float64) bool {
	points, err := strconv.ParseFloat(n.Value, 64)
	if inRange := points >= 0 && points <= maxPoints; err != nil || !inRange {
		p.report(n.Line, "write a number from 0 to 1000000, such as 2 or 0.5", "`points` cannot be %s", describe(n))
		return false
	}
	*dst = points
	return true
}

func (p *parser) minutes(n *yaml.Node, dst *int) bool {
	minutes, err := strconv.Atoi(n.Value)
	if err != nil || minutes < 1 || minutes > maxMinutes {
		p.report(n.Line, fmt.Sprintf("write a whole number from 1 to %d, with no unit", maxMinutes),
			"`minutes` cannot be %s", describe(n))
		return false
	}
	*dst = minutes
	return true
}

func (p *parser) number(n *yaml.Node, dst *float64) bool {
	number, err := strconv.ParseFloat(n.Value, 64)
	if inRange := math.Abs(number) <= maxNumber; err != nil || !inRange {
		p.report(n.Line, "write it in up to 15 digits, with no unit, such as 3 or 0.5; a learner may still use words",
			"`number` cannot be %s", describe(n))
		return false
	}
	*dst = number
	return true
}

func (p *parser) percent(n *yaml.Node, key string, dst *Percent) bool {
	digits, hasSign := strings.CutSuffix(n.Value, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if inRange := share > 0 && share <= 100; err != nil || !inRange || !hasSign {
		p.report(n.Line, "write a share above 0 and up to 100 with its sign, such as 66%",
			"`%s` cannot be %s", key, describe(n))
		return false
	}
	*dst = Percent(share)
	return true
}

func (p *parser) duration(n *yaml.Node, key string, dst *time.Duration) bool {
	d, err := time.ParseDuration(n.Value)
	if err != nil || d <= 0 || d > maxDuration {
		hint := "write a time above zero and up to 24h, such as 500ms, 30s or 2m"
		if seconds, err := strconv.Atoi(n.Value); err == nil && seconds > 0 {
			hint = fmt.Sprintf("a time needs its unit: did you mean %ds?", seconds)
		}
		p.report(n.Line, hint, "`%s` cannot be %s", key, describe(n))
		return false
	}
	*dst = d
	return true
}

func (p *parser) exit(n *yaml.Node, dst *Exit) bool {
	if code, err := strconv.ParseUint(n.Value, 10, 8); err == nil {
		*dst = Exit{Code: int(code)}
		return true
	}
	for kind := ExitNonzero; kind <= ExitAny; kind++ {
		if n.Value == exitWords[kind] {
			*dst = Exit{Kind: kind}
			return true
		}
	}
	hint := "write a status from 0 to 255, `nonzero`, `timeout` or `any`"
	if word := text.Nearest(n.Value, exitWords[ExitNonzero:]); word != "" {
		hint = "did you mean `" + word + "`?"
	}
	p.report(n.Line, hint, "`exit` cannot be %s", describe(n))
	return false
}

func (p *parser) pattern(n *yaml.Node, key string, dst *Pattern) bool {
	var source string
	if !p.text(n, field{key: key, form: "fragment"}, &source) {
		return false
	}
	wasFull := p.patterns.Full()
	pattern, err := p.patterns.Compile(source)
	switch {
	case err == nil:
		pattern.Line = n.Line
		*dst = pattern
	case errors.Is(err, ErrPatternTooLong):
		p.report(n.Line, "use `contains` or `equals` for long text", "%v", err)
	case wasFull: // it has been said
	case errors.Is(err, ErrPatternsTooLarge):
		p.report(n.Line, "a count such as {1000} repeats what is before it: write + or a smaller count", "%v", err)
	default:
		p.report(n.Line,
			`the syntax is RE2, with no look-around or back-reference; a plain ( [ { . * + or ? needs a \ before it`,
			"bad regular expression in `%s`: %s", key,
			text.SafeLine(strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
	}
	return err == nil
}

// names lists a mapping whose keys are the author's own words, of one form.
func (p *parser) names(n *yaml.Node, key, formName, example string) []entry {
	if n.Kind != yaml.MappingNode {
		p.report(n.Line, "write it as "+example, "`%s` must be a mapping, not %s", key, describe(n))
		return nil
	}
	form := forms[formName]
	var named []entry
	for _, e := range p.entries(n) {
		if form.pattern().MatchString(e.key) {
			named = append(named, e)
		} else {
			p.report(e.line, form.hint, "a name in `%s` cannot be %s", key, quote(e.key))
		}
	}
	return named
}

func (p *parser) captures(n *yaml.Node, dst *[]Capture) bool {
	for _, e := range p.names(n, "capture", "variable", `{NAME: 'text (\d+)'}`) {
		// A faulty capture keeps its name, or each use of it would be a problem too.
		c := Capture{e.key, Pattern{Regexp: regexp.MustCompile("()"), Line: e.line}}
		if p.value(e.value, field{key: e.key}, reflect.ValueOf(&c.Pattern).Elem()) && c.Pattern.NumSubexp() != 1 {
			p.report(e.line, "put ( ) around the part to keep, and write other groups as (?: )",
				"capture `%s` has %d groups, and needs exactly one", e.key, c.Pattern.NumSubexp())
		}
		*dst = append(*dst, c)
	}
	return true
}

func (p *parser) gates(n *yaml.Node, key string, dst *map[string]bool) bool {
	*dst = map[string]bool{}
	for _, e := range p.names(n, key, "gate", "{GateName: true}") {
		var on bool
		if p.value(e.value, field{key: e.key}, reflect.ValueOf(&on).Elem()) {
			(*dst)[e.key] = on
		}
	}
	return true
}
