package labs

import "testing"

func TestYAMLAsToolsWriteIt(t *testing.T) {
	const (
		clean = "id: a\ntitle: b/c 😀\nsteps:\n- id: s\n  points: 2\n  do:\n  - {run: 'null', tty: true}\n"
		steps = `"steps": [{"id": "s", "points": 2, "do": [{"run": "null", "tty": true}]}]`
	)
	canonical := func(text string) string {
		lab, err := Parse("l.yaml", []byte(text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		lab.Schema = ""
		data, err := Marshal(lab)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	want := canonical(clean)
	for name, text := range map[string]string{
		"markers":  "---\n# Source: chart\n---\n" + clean + "...\n---\n",
		"YAML 1.1": "%YAML 1.1\n---\n" + clean,
		"YAML 1.2": "# a note\n\n%TAG !e! tag:example.com,2000:\n%YAML 1.2\n---\n" + clean,
		"yq's merge key": "id: a\ntitle: b/c 😀\nsteps: [{id: s, points: 2, do: [{!!merge <<: {tty: true}, run: " +
			"'null'}]}]",
		"JSON in ASCII":   `{"id": "a", "title": "b\/c \ud83d\ude00", ` + steps + `}`,
		"JSON with tabs":  "\t{\n\t\"id\":\t\"a\",\n\t\"title\":\"b/c 😀\",\n\t" + steps + "\n}\n\t\n",
		"an editor's key": `{"$schema": "./lab.schema.json", "id": "a", "title": "b/c 😀", ` + steps + `}`,
		"PyYAML's tags": `!!map {? !!str "id" : !!str "a", "title": "b/c \U0001F600", ` +
			`"steps": !!seq [{"id": "s", "points": !!int "2", "do": [{"run": !!str null, "tty": !!bool "true"}]}]}`,
	} {
		if got := canonical(text); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestTextThatLooksLikeADirectiveIsKept(t *testing.T) {
	lab, err := Parse("l.yaml", []byte(top("text: |\n  %YAML 1.2\n  \"\\/\"\n")))
	if err != nil || lab.Text != "%YAML 1.2\n\"\\/\"\n" {
		t.Errorf("got %q, %v", lab.Text, err)
	}
}
