package redact

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// A printing is a command and what it printed in a real guest. testdata/record.sh made them.
type printing struct{ Text, Stdout string }

func testdata(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func printings(t testing.TB, name string) (all []printing) {
	t.Helper()
	for line := range strings.Lines(testdata(t, name)) {
		var p printing
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

// spellings adds to found each way of writing data in base64 and hex, up to depth times over.
func spellings(found map[string]bool, data string, depth int) {
	for i := 0; i+traceSize <= len(data); i++ {
		found[data[i:i+traceSize]] = true
	}
	if depth == 0 {
		return
	}
	spellings(found, hex.EncodeToString([]byte(data)), 0)
	for skip := range 3 {
		spellings(found, base64.RawStdEncoding.EncodeToString([]byte(data[skip:])), depth-1)
	}
}

// traceSize is how many letters of a credential count as a leak.
const traceSize = 16

// leakFinder returns a function that gives a trace of the guest's credentials in a text, or "".
func leakFinder(t *testing.T) func(text string) string {
	traces := map[string]bool{}
	for line := range strings.Lines(testdata(t, "credentials.txt")) {
		credential, isHex := strings.CutPrefix(strings.TrimSpace(line), "hex ")
		if isHex {
			data, err := hex.DecodeString(credential)
			if err != nil {
				t.Fatal(err)
			}
			spellings(traces, strings.ToUpper(credential), 0)
			spellings(traces, regexp.MustCompile(`..`).ReplaceAllString(credential, "$0:"), 1)
			credential = string(data)
		}
		spellings(traces, credential, 4)
	}
	return func(text string) string {
		text = strings.Join(strings.Fields(text), "")
		if unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))); err == nil {
			data, _ := io.ReadAll(unzipped) // what is damaged is searched as far as it goes
			text = string(data)
		}
		for i := 0; i+traceSize <= len(text); i++ {
			if traces[text[i:i+traceSize]] {
				return text[i : i+traceSize]
			}
		}
		return ""
	}
}

func TestNoCredentialIsLeftInRealOutput(t *testing.T) {
	leak := leakFinder(t)
	for _, p := range printings(t, "leaks.jsonl") {
		if leak(p.Stdout) == "" {
			t.Errorf("%s printed no credential:\n%.300s", p.Text, p.Stdout)
			continue
		}
		// Each stands alone, with nothing learnt from the others.
		redact := func(text string) string { return new(Redactor).Text(text, SubjectOf(p.Text)) }
		got := redact(p.Stdout)
		if trace := leak(got); trace != "" {
			t.Errorf("%s still shows %s:\n%.1500s", p.Text, trace, got)
		}
		if again := redact(got); again != got {
			t.Errorf("%s loses more the second time:\n%.1500s", p.Text, again)
		}
		if json.Valid([]byte(p.Stdout)) && !json.Valid([]byte(got)) {
			t.Errorf("%s is no longer JSON:\n%.1500s", p.Text, got)
		}
	}
}

func TestOrdinaryOutputIsKept(t *testing.T) {
	var r Redactor
	for _, p := range printings(t, "leaks.jsonl") {
		r.Text(p.Stdout, r.Follow(p.Text))
	}
	for _, p := range printings(t, "ordinary.jsonl") {
		if got := r.Text(p.Stdout, r.Follow(p.Text)); got != p.Stdout || got == "" {
			t.Errorf("%s became:\n%.1500s", p.Text, got)
		}
	}
}

func TestOnlyThePrivateNumbersOfAKeyGo(t *testing.T) {
	checked := 0
	for _, p := range printings(t, "leaks.jsonl") {
		public := regexp.MustCompile(`(?m)^(pub|modulus):\n( +[0-9a-f:]+\n)+`).FindString(p.Stdout)
		if public == "" {
			continue
		}
		checked++
		if got := new(Redactor).Text(p.Stdout, SubjectOf(p.Text)); !strings.Contains(got, public) {
			t.Errorf("%s became:\n%s", p.Text, got)
		}
	}
	if checked == 0 {
		t.Error("no key was printed as numbers")
	}
}

func TestACredentialIsFollowedThroughVariablesAndFiles(t *testing.T) {
	var r Redactor
	for _, step := range []struct{ command, printed, want string }{
		{"s=$(kubectl get secret bootstrap-token-abcdef -o jsonpath={.data.token-secret} | base64 -d)", "", ""},
		{"kubeadm certs certificate-key >~/key.txt 2>/dev/null", "", ""},
		{"echo $password >/dev/null", "mysecretpassword", "mysecretpassword"},
		{`echo "${s}"`, "c0izixklcxtmnze7", Token},
		{"cat key.txt", strings.Repeat("0a", 32), Token},
		{"history", "7 echo YzBpeml4a2xjeHRtbnplNw== c0izixklcxtmnze7", "7 echo " + Token + " " + Token},
		{"s=$(cat password)", "", ""},
		{"echo $s", "mysecretpassword", "mysecretpassword"},
	} {
		if got := r.Text(step.printed, r.Follow(step.command)); got != step.want {
			t.Errorf("%s printed %q, want %q", step.command, got, step.want)
		}
	}
}

const everySubject = ^Subject(0)

// A search that went back over the text for each find would take minutes on any of these.
func TestCostIsInStepWithSize(t *testing.T) {
	const size = 512 << 10
	for _, unit := range []string{
		"A", "a\n", "a\nbb\nbb\n", "=", " ", `\`, `\n`, "0a ", "0a:", "priv: 0a:0a:0a:0a ", "eyJ", "token:",
		"--token abcdefg ",
		"-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----\n", "abcdef.c0izixklcxtmnze7 ", "c0izixklcxtmnze7/",
		strings.Repeat("Zz", 32) + " x ", strings.Repeat("Zz", 32) + "\n", " hl=", "Vm0wd2QyUXlVWGxW",
	} {
		began := time.Now()
		new(Redactor).Text(strings.Repeat(unit, size/len(unit)), everySubject)
		if took := time.Since(began); took > 20*time.Second {
			t.Errorf("half a MiB of %q took %v", unit, took)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, p := range printings(f, "leaks.jsonl") {
		f.Add(p.Text, p.Stdout[max(0, len(p.Stdout)-600):])
	}
	f.Fuzz(func(t *testing.T, command, text string) {
		var r Redactor
		got := r.Text(text, r.Follow(command))
		if !utf8.ValidString(got) || got != strings.ToValidUTF8(text, "\uFFFD") &&
			!strings.Contains(got, "[redacted ") {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkOrdinaryOutput(b *testing.B) {
	all := printings(b, "ordinary.jsonl")
	size := 0
	for _, p := range all {
		size += len(p.Stdout)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, p := range all {
			new(Redactor).Text(p.Stdout, SubjectOf(p.Text))
		}
	}
}
