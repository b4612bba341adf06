package labs

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

const schemaFile = "lab.schema.json"

func TestSchemaHasNotDrifted(t *testing.T) {
	want, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date (%v): run `go run ./cmd/lab schema > labs/%[1]s`", schemaFile, err)
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(data []byte) error {
		var doc any
		if err := yaml.Unmarshal(data, &doc); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(doc)
	}
	sound := []string{everyKey}
	for _, id := range Bundled() {
		sound = append(sound, id+".yaml")
	}
	for _, file := range sound {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if err := validate(data); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, file := range []string{
		"id: l", top("todo: x"), top("format: 2"), top("cluster: {feature_gates: {a-b: true}}"), step("points: -1"),
		action("ls"), action("within: 1s"), action("write: f"), action("run: ls", "stop: x"),
		action("run: ls", "within: 30"),
		top("level: easy"), top("minutes: 0"), top("exam: {pass_mark: 66}"), top("files: [/a]"),
		step("also: [{run: ls}]"), step("wrong: [[]]"), question("answer: {}"), question("answer: {number: two}"),
		expect("exit: never"), expect("stdout: {}"), expect("stdout: {contanes: x}"), expect("stdout: {lacks: []}"),
	} {
		if validate([]byte(file)) == nil {
			t.Errorf("the schema accepts %q", file)
		}
	}
}

func TestReferenceNamesEveryKey(t *testing.T) {
	page, err := os.ReadFile("../docs/author/lab-format.md")
	if err != nil {
		t.Fatal(err)
	}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		for _, f := range fieldsOf(typ) {
			if !strings.Contains(string(page), "`"+f.key+"`") {
				t.Errorf("docs/author/lab-format.md does not name the key %s of %s", f.key, typ.Name())
			}
			if inner := structOf(f.typ); inner != nil {
				check(inner)
			}
		}
	}
	check(reflect.TypeFor[Lab]())
}
