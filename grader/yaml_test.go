package grader

import (
	"fmt"
	"strings"
	"testing"
)

func assertOn(t *testing.T, assert, stdout string) Check {
	t.Helper()
	p := scripted(t, fmt.Sprintf("do: [{run: x, expect: {assert: %q}}]", assert))
	p.do("x", stdout)
	return p.Grade(&p.Transcript).Steps[0].Checks[0]
}

func TestQuantity(t *testing.T) {
	for assert, want := range map[string]Verdict{
		"quantity('1Gi') == quantity('1024Mi')":                      Pass,
		"quantity('1Gi') == quantity('1G')":                          Fail,
		"quantity('0.5Gi') == quantity('536870912')":                 Pass,
		"quantity('300m') == quantity('0.3')":                        Pass,
		"quantity('1e3') == quantity('1k') && quantity('1E') > 1e17": Pass,
		"quantity('1500u') == quantity('1500000n')":                  Pass,
		"quantity(json.cpu) == quantity('2000m')":                    Pass,
		"quantity(json.memory) <= quantity('1Gi') / 2.0":             Pass,
		"quantity('-1m') < 0":                                        Pass,
		"quantity('1GB') > 0 || quantity('1K') > 0":                  Fail,
		"quantity('') == 0.0 || quantity(json) == 0.0":               Fail,
		"quantity('1e999999999') > 0":                                Fail,
	} {
		if got := assertOn(t, assert, `{"cpu": 2, "memory": "512Mi"}`); got.Verdict != want {
			t.Errorf("%s: got %+v, want %s", assert, got, want)
		}
	}
}

func TestYAML(t *testing.T) {
	const object = "---\nspec: &s {replicas: 3, paused: true, ratio: 0.5, whole: 2.0, tag: '1.30', none: null}\n" +
		"copy: {<<: *s, replicas: 4}\nports: {80: web}\nmade: 2027-01-04T16:40:51Z\nlist:\n- a\ntext: |\n  line\n"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for _, tc := range []struct {
		assert, stdout string
		want           Verdict
		got            string
	}{
		{"yaml.spec.replicas + yaml.spec.whole == 5 && yaml.spec.paused && yaml.spec.ratio == 0.5", object, Pass, ""},
		{"yaml.spec.tag == '1.30' && yaml.spec.none == null && yaml.made.endsWith('Z')", object, Pass, ""},
		{"yaml.copy.replicas == 4 && yaml.copy.paused && yaml.ports['80'] == 'web'", object, Pass, ""},
		{`yaml.list == ['a'] && yaml.text == 'line\n'`, object, Pass, ""},
		{"yaml.spec.replicas == 4", object, Fail, "3"},
		{"yaml == json", `{"a": [1, 2.5, "x", null]}`, Pass, ""},
		{"yaml.map(d, d.kind) == ['Pod', 'Service']", "kind: Pod\n---\nkind: Service\n---\n", Pass, ""},
		{"!has(yaml.a)", "a: [", Fail, "not YAML"},
		{"!has(yaml.a)", "", Fail, "stdout is empty"},
		{"!has(yaml.b)", "a: &a [*a]", Fail, "not YAML"},
		{"has(yaml.a0)", bomb, Error, "too costly"},
		{"size(yaml) > 0", "[" + strings.Repeat("a,", 2<<20) + "a]", Error, "too costly"},
	} {
		got := assertOn(t, tc.assert, tc.stdout)
		if got.Verdict != tc.want || tc.want != Pass && !strings.Contains(got.Mismatches[0].Got, tc.got) {
			t.Errorf("%s: got %s %+v, want %s", tc.assert, got.Verdict, got.Mismatches, tc.want)
		}
	}
}
