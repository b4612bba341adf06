package grader

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// The first release recorded a token-secret, so a lab could check it.
func TestACredentialThatWasRecordedIsJudgedButNotShown(t *testing.T) {
	const (
		secret  = "c0izixklcxtmnze7"
		command = "kubectl get secret bootstrap-token-9a08jv -o go-template-file=decoded"
	)
	var steps []string
	for _, claim := range []string{`matches: '^\w{16}$'`, `lacks: c0i`, `equals: other`} {
		steps = append(steps, fmt.Sprintf(`do: [{run: %s, expect: {stdout: {%s}}}]`, command, claim))
	}
	p := scripted(t, steps...)
	file := fmt.Sprintf(`{"type":"header","format":1,"mode":"scripted","lab":"demo","lab_digest":%q}`, p.lab.Digest)
	const record = `{"type":"command","step":"s%d","role":"do","attempt":1,"text":%q,"stdout":%q,"ended":"exit"}`
	for i := range steps {
		file += "\n" + fmt.Sprintf(record, i+1, command, secret)
	}
	p.Transcript = *read(t, []byte(file+"\n"+`{"type":"end","outcome":"finished"}`))

	result := p.want(t, "fail 1: pass fail fail")
	shown, err := json.Marshal([]any{result, p.Records})
	if err != nil || result.Score != 1 || strings.Contains(string(shown), secret) {
		t.Errorf("got %s, %v", shown, err)
	}
}

func TestARealRunIsGradedOnce(t *testing.T) {
	_, data := fixture(t)
	if read(t, data).Unredacted() != nil {
		t.Error("something was taken for a credential")
	}
}
