package changes

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/volatile"
)

// A claim is CEL that holds of an object after a step, and did not before.
type claim struct {
	cel    string
	fields []string // what a goal calls the things that it is about
}

// A place is where a value is in an object.
type place struct {
	cel      string
	optional string   // CEL that does not fail where a key is missing
	keys     []string // from the top, passing over lists
	lists    int      // how many it is within
	outside  int      // how many of keys lead to the first of those
}

var (
	isIdentifier = lazyregexp.New(`^[A-Za-z][A-Za-z0-9]*$`)
	isPlainWord  = lazyregexp.New(`^[\w.:-]+$`)
	celKeywords  = strings.Fields("in null true false")
)

func celString(s string) string {
	quoted := strconv.Quote(s)
	if strings.ContainsAny(quoted, `'\`) {
		return quoted
	}
	return "'" + s + "'"
}

func (p place) field(key string) place {
	if isIdentifier().MatchString(key) && !slices.Contains(celKeywords, key) {
		p.cel, p.optional = p.cel+"."+key, p.optional+".?"+key
	} else {
		p.cel, p.optional = p.cel+"["+celString(key)+"]", p.optional+"[?"+celString(key)+"]"
	}
	p.keys = append(slices.Clip(p.keys), key)
	if p.lists == 0 {
		p.outside = len(p.keys)
	}
	return p
}

// item is the place of any one item of the list at p, under a name of its own.
func (p place) item() place {
	p.lists++
	p.cel = string(rune('a' + p.lists - 1)) // the API's lists are not nested 26 deep, and deepest sees to the rest
	p.optional = p.cel
	return p
}

// key returns the n-th key from the end, or "".
func (p place) key(n int) string {
	if n >= len(p.keys) {
		return ""
	}
	return p.keys[len(p.keys)-1-n]
}

func (p place) isQuantity() bool {
	return slices.Contains([]string{"limits", "requests", "hard", "capacity"}, p.key(1))
}

// Fields whose keys are the user's own, and fields that a goal names in place of their parts.
var (
	userMaps = strings.Fields("labels annotations matchLabels selector nodeSelector data binaryData hard parameters")
	wholes   = append(strings.Fields(`affinity egress env envFrom ingress livenessProbe ports readinessProbe
		resources roleRef rules securityContext startupProbe strategy subjects taints tolerations
		volumeMounts volumes`), userMaps...)
)

func (p place) claim(format string, args ...any) []claim {
	field := p.key(0)
	if i := slices.IndexFunc(p.keys, func(key string) bool { return slices.Contains(wholes, key) }); i >= 0 {
		field = p.keys[i]
	}
	return []claim{{fmt.Sprintf(format, args...), []string{field}}}
}

// A comparison is of one object, before a step and after it.
type comparison struct {
	before, after object
	said          Said
	// onlySaid is for an object that is new. All of it differs, so only what the lab spells out is claimed.
	onlySaid bool
}

func (c comparison) claims() []claim {
	top := place{cel: "json", optional: "json"}
	var claims []claim
	for _, key := range keysOf(c.before.value, c.after.value) {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			claims = append(claims, c.compare(top.field(key), c.before.fields[key], c.after.fields[key])...)
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		claims = append(claims, c.compare(top.field("metadata").field(key), c.before.metadata(key),
			c.after.metadata(key))...)
	}
	return claims[:min(len(claims), maxClaims)]
}

func keysOf(a, b value) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.fields)), maps.Keys(b.fields))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c comparison) compare(at place, before, after value) []claim {
	const deepest = 16
	switch {
	case reflect.DeepEqual(before, after) || len(at.keys)+at.lists > deepest || c.isFilledIn(at, after):
		return nil
	case before.fields != nil || after.fields != nil:
		return c.compareFields(at, before, after)
	case after.isAbsent() && !c.before.personWrote(at.keys[:at.outside]) && !c.said(at.key(0)):
		return nil
	case !after.isAbsent() && !c.after.personWrote(at.keys[:at.outside]):
		return nil
	case before.items != nil || after.items != nil:
		return c.compareItems(at, before.items, after.items)
	case after.isAbsent():
		return at.claim("!%s.hasValue()", at.optional)
	case before.isAbsent() && isDefault(at, after):
		return nil
	}
	return c.compareScalar(at, before, after)
}

func (c comparison) compareFields(at place, before, after value) []claim {
	var claims []claim
	for _, key := range keysOf(before, after) {
		claims = append(claims, c.compare(at.field(key), before.fields[key], after.fields[key])...)
	}
	if before.isAbsent() && len(after.fields) == 0 && at.key(0) == "emptyDir" {
		return at.claim("%s.hasValue()", at.optional) // the one field whose being there is all that it says
	}
	return claims
}

func (c comparison) compareScalar(at place, before, after value) []claim {
	const longest = 100
	text := after.text()
	inUserMap := slices.Contains(userMaps, at.key(1))
	isLasting := volatile.Mask(text) == text || c.said(text) || at.isQuantity() // 500m looks like an age
	switch {
	case c.onlySaid && inUserMap && !c.said(at.key(0)):
	case isLasting && len(text) <= longest && !strings.Contains(text, "\n") && !strings.Contains(text, "[redacted") &&
		(!c.onlySaid || c.isAskedFor(at, after)):
		return at.claim("%s == %s", at.cel, celOf(after))
	case before.isAbsent() && inUserMap && (!c.onlySaid || at.key(1) == "data"):
		return at.claim("%s.hasValue()", at.optional)
	}
	return nil
}

func celOf(v value) string {
	if strings.HasPrefix(v.scalar, `"`) {
		return celString(v.text())
	}
	return v.scalar
}

// isAskedFor allows for the API's own spelling of a Secret's data and of a quantity.
func (c comparison) isAskedFor(at place, v value) bool {
	if decoded, err := base64.StdEncoding.DecodeString(v.text()); err == nil && c.after.identity().kind == "Secret" &&
		c.said(string(decoded)) {
		return true
	}
	return c.said(v.text()) || (at.isQuantity() || v.scalar == "true" || v.scalar == "false") && c.said(at.key(0))
}

// nameOf returns the key and the value by which an item of a list is known, if it has one.
func nameOf(item value) (key string, name value) {
	for _, key := range []string{"name", "key"} {
		if name := item.fields[key]; name.scalar != "" {
			return key, name
		}
	}
	return "", value{}
}

// counterpart returns the item of others that is the same thing as item.
func counterpart(item value, others []value) (value, bool) {
	_, name := nameOf(item)
	i := slices.IndexFunc(others, func(other value) bool {
		_, otherName := nameOf(other)
		return name.scalar != "" && name.scalar == otherName.scalar || reflect.DeepEqual(item, other)
	})
	if i < 0 {
		return value{}, false
	}
	return others[i], true
}

// compareItems claims that items are there, and never where: another way may put them in another order.
func (c comparison) compareItems(at place, before, after []value) []claim {
	var claims []claim
	for _, item := range after {
		was, existed := counterpart(item, before)
		switch {
		case c.isFilledInItem(item):
		case item.scalar == "":
			claims = append(claims, c.compareItem(at, was, item, len(after))...)
		case !existed && (!c.onlySaid || c.said(item.text())) && !strings.Contains(item.text(), "\n"):
			claims = append(claims, at.claim("%s in %s", celOf(item), at.cel)...)
		}
	}
	list, each := at.optional+".orValue([])", at.item()
	for _, item := range before {
		key, name := nameOf(item)
		switch _, remains := counterpart(item, after); {
		case remains || c.isFilledInItem(item):
		case item.scalar != "":
			claims = append(claims, at.claim("!(%s in %s)", celOf(item), list)...)
		case key != "":
			claims = append(claims, at.claim("!%s.exists(%s, %s == %s)", list, each.cel, each.field(key).cel,
				celOf(name))...)
		case len(after) < len(before):
			return append(claims, at.claim("size(%s) == %d", list, len(after))...)
		}
	}
	return claims
}

func (c comparison) compareItem(list place, before, after value, siblings int) []claim {
	at := list.item()
	if list.key(0) == "containers" && siblings == 1 {
		// kubectl names a lone container after the pod or after the image, and nobody minds which.
		before, after = withoutName(before), withoutName(after)
	}
	parts := c.compare(at, before, after)
	if len(parts) == 0 {
		return nil
	}
	var tests, fields []string
	if key, name := nameOf(before); key != "" {
		tests = append(tests, at.field(key).cel+" == "+celOf(name))
	}
	for _, part := range parts[:min(len(parts), maxClaims)] {
		tests, fields = append(tests, part.cel), append(fields, part.fields...)
	}
	return []claim{{fmt.Sprintf("%s.exists(%s, %s)", list.cel, at.cel, strings.Join(tests, " && ")), fields}}
}

func withoutName(item value) value {
	item.fields = maps.Clone(item.fields)
	delete(item.fields, "name")
	return item
}
