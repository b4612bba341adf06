package labs

import (
	"bytes"
	"reflect"
	"testing"
)

// forgetPlaces clears what says where a lab and its parts were written.
func forgetPlaces(v reflect.Value) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			forgetPlaces(v.Index(i))
		}
	case reflect.Struct:
		for f, value := range v.Fields() {
			switch f.Name {
			case "Line", "KubernetesLine", "FilesLine", "File", "Digest":
				value.SetZero()
			case "Regexp":
			default:
				forgetPlaces(value)
			}
		}
	}
}

func roundTrip(t *testing.T, want *Lab) {
	t.Helper()
	data, err := Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := Parse("l.yaml", data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	got.source, want.source = "", ""
	forgetPlaces(reflect.ValueOf(got))
	forgetPlaces(reflect.ValueOf(want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the lab changed on its way through:\n%s", data)
	}
}

func TestMarshalRoundTrip(t *testing.T) {
	lab, err := Load(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	roundTrip(t, lab)

	lab.Cluster = Cluster{None: true}
	lab.Steps[0].Points = 0
	lab.Steps[0].Do[3].Expect.Exit = Exit{}
	lab.Teardown[0].Expect.Exit = Exit{}
	roundTrip(t, lab)
}

func TestMarshalKeepsAwkwardText(t *testing.T) {
	lab, err := Load(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"null", "~", "<<", "! x", "1.30", "  a\nb\n", "\na", "\ta\nb", "a \nb", "a\n\tb\n", "a\r\n", "\x1b[0m",
		"# x", "a: b", "---\n...\n", "✓ 🙂\n", "a\u2028b\n", "a\u202eb\n\u2066",
	} {
		lab.Steps[0].Do[0].Content = text
		if data, _ := Marshal(lab); bytes.ContainsAny(data, "\x1b\u202e\u2066") {
			t.Errorf("%q is written with its controls as they are", text)
		}
		roundTrip(t, lab)
	}
}
