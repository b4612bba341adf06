package redact

import (
	"strings"
	"testing"
)

func TestACleanTextIsSearchedAgainOnceMoreIsKnown(t *testing.T) {
	const secret = "0123456789abcdez"
	bare := strings.Repeat("some words\n", minClean) + secret + "\n"
	for name, again := range map[string]func(*Redactor) string{
		"another subject": func(r *Redactor) string { return r.Text(bare, bootstrapSecret) },
		"a token that was met": func(r *Redactor) string {
			r.Text("abcdef."+secret, 0)
			return r.Text(bare, 0)
		},
	} {
		var r Redactor
		if r.Text(bare, 0) != bare {
			t.Fatal("a bare word was redacted")
		}
		if strings.Contains(again(&r), secret) {
			t.Errorf("%s: the secret stayed", name)
		}
	}
}
