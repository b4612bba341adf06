package htmlreport

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/class/handin"
	"example.com/lab/labs"
)

const markup = `</script><img src=x onerror=alert(1)><!--`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// generatedPage has 1,000 learners, of whom every third fails three steps, and one more whose every word is markup.
func generatedPage(t *testing.T) string {
	dir := t.TempDir()
	sources := must(classtest.Sources("../../.."))
	hostile := classtest.NewSource(sources[2]).Copy(markup)
	for _, old := range []string{`"role":"do","attempt":1,"text":"`, `"question":"looked","text":"`} {
		hostile = bytes.ReplaceAll(hostile, []byte(old), []byte(old+markup))
	}
	if err := classtest.Write("../../..", dir, 3); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "hostile"), hostile, 0o600); err != nil {
		t.Fatal(err)
	}
	g := must(grader.Compile(must(labs.Load("../../../" + classtest.Lab))))
	graded := must(class.Grading{Grader: g, Work: Work}.Grade(t.Context(), must(handin.Find(dir)).Files))
	entries := graded[3:]
	for i := range 1000 {
		e := *graded[i%3]
		e.Result, e.Traces = new(*e.Result), class.Traces{}
		e.Result.Learner, e.Result.Attempt = classtest.Name(i), ""
		entries = append(entries, &e)
	}
	path := filepath.Join(dir, "class.html")
	f := must(os.Create(path))
	defer f.Close()
	if err := Write(f, must(class.New(class.Outline(g), entries, class.Rules{}))); err != nil {
		t.Fatal(err)
	}
	return "file://" + path
}

// findBrowser returns the path of a Chromium that can open a temporary file, as a snap cannot, or "".
func findBrowser() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		cmd := exec.Command(name, "--version")
		version, err := cmd.Output()
		if err == nil && !bytes.Contains(version, []byte("snap")) {
			return cmd.Path
		}
	}
	return ""
}

func openBrowser(t *testing.T) *rod.Page {
	path := findBrowser()
	if path == "" {
		system, _ := os.ReadFile("/etc/os-release") // without it, this is not Ubuntu
		if regexp.MustCompile(`(?m)^ID(_LIKE)?=.*ubuntu`).Match(system) {
			t.Skip("Ubuntu's Chromium is a snap, which cannot see the page; install google-chrome to run this test")
		}
		t.Fatal("this test needs chromium or google-chrome on PATH; `make test` installs the first")
	}
	// The sandbox works neither for root nor under Ubuntu's AppArmor, and the page is the test's own.
	l := launcher.New().Bin(path).Leakless(false).NoSandbox(true).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	browser := rod.New().ControlURL(l.MustLaunch()).MustConnect()
	t.Cleanup(func() {
		browser.Close()
		l.Cleanup()
	})
	return browser.MustPage().Timeout(3 * time.Minute)
}

func TestInChromium(t *testing.T) {
	page := openBrowser(t)
	url := generatedPage(t)
	page.MustEvalOnNewDocument(`window.faults = []
		for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
			addEventListener(type, e => faults.push(type + " " + (e.message ?? e.reason ?? e.blockedURI)), true)`)
	page.MustNavigate(url).MustWaitLoad()
	value := func(expression string) string { return page.MustEval("() => String(" + expression + ")").Str() }
	shows := func(selector string, texts ...string) {
		t.Helper()
		got := page.MustElement(selector).MustProperty("textContent").Str()
		for _, text := range texts {
			if !strings.Contains(got, text) {
				t.Errorf("%s lacks %q: %.300s", selector, text, got)
			}
		}
		if images := value("document.images.length"); images != "0" {
			t.Errorf("a learner's text became %s images", images)
		}
	}
	view := func(name string) {
		page.MustElement(fmt.Sprintf(`nav a[href="#%s"]`, name)).MustFocus()
		page.Keyboard.MustType(input.Enter)
		page.MustElement(fmt.Sprintf(`nav a[href="#%s"][aria-current]`, name))
	}

	shows("#figures", "Learners1001", "Passed every step667")
	shows(".steps tbody tr:nth-child(7)", "Break the rollout", "67%334")
	view("errors")
	page.MustElement("#errors").MustSelect("all errors")
	shows("main article", "1001 of 1001 hit this in step")
	view("answers")
	shows(".wall", markup, classtest.Name(0))

	// From here on, the keyboard alone.
	view("learners")
	page.Keyboard.MustType(slices.Repeat([]input.Key{input.Tab}, 7)...)
	page.Keyboard.MustType(input.Enter)
	shows("dialog[open]", markup, "$ "+markup)
	page.Keyboard.MustType(input.Escape, input.ArrowDown, input.ArrowDown, input.ArrowDown, input.End, input.ArrowLeft,
		input.ArrowLeft, input.ArrowLeft, input.Enter)
	shows("dialog[open] h2", classtest.Name(2), "7/10")
	shows("dialog[open] > details[open]", "7. Break the rollout", "want  ", "got   ", "$ kubectl set image")
	page.Keyboard.MustType(input.Escape)
	if got := value("document.activeElement.ariaLabel"); !strings.HasPrefix(got, "Step 7 failed") {
		t.Errorf("focus went back to %q", got)
	}
	page.MustElement("#find").MustInput("01000")
	shows(".map", "1 learner", classtest.Name(999))

	var backgrounds []string
	for _, scheme := range []string{"light", "dark"} {
		if err := (proto.EmulationSetEmulatedMedia{
			Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}).Call(page); err != nil {
			t.Fatal(err)
		}
		backgrounds = append(backgrounds, value("getComputedStyle(document.documentElement).backgroundColor"))
	}
	page.MustElement("#theme").MustClick()
	chosen := value("getComputedStyle(document.documentElement).backgroundColor")
	if backgrounds[0] == backgrounds[1] || chosen != backgrounds[0] {
		t.Errorf("light and dark are %q, and the button gives %s", backgrounds, chosen)
	}
	if got := value(`[...faults, ...performance.getEntriesByType("resource").map(r => r.name)]`); got != "" {
		t.Errorf("the page failed, or loaded something: %s", got)
	}
}
