package author

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// IndexFile is the file that describes a Killercoda scenario.
const IndexFile = "index.json"

type index struct {
	Title      string
	Difficulty string
	Details    struct {
		Intro, Finish screen
		Steps         []screen
		Assets        map[string][]asset // by host
	}
}

// A screen names the files of one page of a scenario.
type screen struct {
	Title, Text, Answer, Verify string
	Background, Foreground      string
	CourseData, Code            string // Katacoda's names for those two
}

// A scenario is a folder that is being drafted from.
type scenario struct {
	name   string // of the folder, for messages
	folder fs.FS
	left   int // bytes that may still be read
	lab    *labs.Lab
	walk   walk
	ids    names
}

// FromScenario drafts a lab from a Killercoda scenario's folder. With verify scripts and nothing that a
// guest lacks, the lab has no todo. The draft holds all that it needs of the folder.
func FromScenario(name string, folder fs.FS) (*labs.Lab, error) {
	s := &scenario{name: name, folder: folder, left: labs.MaxSize / 2, ids: names{}}
	source, err := s.text(IndexFile)
	if err != nil {
		return nil, err
	}
	var in index
	if err := json.Unmarshal([]byte(source), &in); err != nil {
		return nil, fault.Inputf("%s: %w", path.Join(name, IndexFile), err)
	}
	if len(in.Details.Steps) > maxDrafted {
		return nil, fault.Inputf("%s: more than %d steps, the limit for a draft", name, maxDrafted)
	}
	judged := slices.ContainsFunc(in.Details.Steps, func(step screen) bool { return step.Verify != "" })
	s.walk = walk{said: vocabulary{}, root: true, judged: judged}
	id := slug(path.Base(name), "my-lab")
	s.lab = &labs.Lab{Format: labs.Format, ID: id, Title: cmp.Or(in.Title, id), Setup: rootSetup()}
	if level := strings.ToLower(in.Difficulty); text.Among(level, "beginner intermediate advanced") {
		s.lab.Level = level
	}
	if !judged {
		s.lab.Todo = []string{neverRun}
	}
	if err := s.read(in); err != nil {
		return nil, err
	}
	return s.lab, supply(s.lab, judged)
}

func (s *scenario) read(in index) error {
	if err := s.readAssets(in.Details.Assets); err != nil {
		return err
	}
	if err := s.readIntro(s.withoutMissing(in.Details.Intro), len(in.Details.Steps) == 0); err != nil {
		return err
	}
	for i, page := range withAnswers(in.Details.Steps) {
		step, err := s.readScreen(page, fmt.Sprintf("step-%d", i+1))
		if err != nil {
			return err
		}
		s.addStep(step)
	}
	finish, err := s.readScreen(s.withoutMissing(in.Details.Finish), "finish")
	if err != nil {
		return err
	}
	s.lab.Teardown, finish.Setup = finish.Setup, nil
	// The last page's commands come after the work, and nobody is held to them.
	last := &s.lab.Steps[len(s.lab.Steps)-1]
	last.Explanation = paragraphs(last.Explanation, finish.Text, finish.Explanation)
	return nil
}

// withAnswers makes a page that is only a solution the hidden answer of the page before.
func withAnswers(pages []screen) []screen {
	var kept []screen
	for _, page := range pages {
		isAnswer := foldHeading(page.Title) && saysSolution(page.Title) && page == screen{Title: page.Title,
			Text: page.Text}
		if last := len(kept) - 1; isAnswer && last >= 0 && kept[last].Answer == "" {
			kept[last].Answer = page.Text
		} else {
			kept = append(kept, page)
		}
	}
	return kept
}

// withoutMissing drops from a first or last page the files that are not there and only show something.
func (s *scenario) withoutMissing(page screen) screen {
	for _, file := range []*string{&page.Text, &page.Foreground} {
		if _, err := fs.Stat(s.folder, path.Clean(*file)); errors.Is(err, fs.ErrNotExist) {
			*file = ""
		}
	}
	return page
}

// readIntro makes the first page the lab's text or, if it has something to do, a step.
func (s *scenario) readIntro(page screen, alone bool) error {
	intro, err := s.readScreen(page, "intro")
	if err != nil {
		return err
	}
	s.lab.Setup, intro.Setup = append(s.lab.Setup, intro.Setup...), nil
	s.lab.Text = "This lab is done as root, in `/root`. Start with `sudo -i`.\n"
	if alone || len(intro.Do)+len(intro.Todo)+len(intro.Hints) > 0 || intro.Explanation != "" {
		s.addStep(intro)
	} else {
		s.lab.Text = paragraphs(intro.Text, s.lab.Text)
	}
	return nil
}

func (s *scenario) addStep(step labs.Step) {
	step.ID = s.ids.unique(step.ID)
	switch {
	case !s.walk.judged:
		noteUnchecked(&step)
	case len(step.Verify) == 0:
		step.Points = 0
	}
	s.lab.Steps = append(s.lab.Steps, step)
}

var otherNode = lazyregexp.New(`\bnode0?[1-9]\b`)

func (s *scenario) readScreen(page screen, fallbackID string) (labs.Step, error) {
	l, err := s.lesson(page)
	if err != nil {
		return labs.Step{}, err
	}
	d := &draftStep{script: script{name: slug(page.Title, fallbackID), walk: &s.walk}}
	d.step = labs.Step{ID: d.name, Title: page.Title, Points: 1}
	d.show(l)
	d.readLesson(l, false)
	if node := otherNode().FindString(l.text); node != "" {
		d.notef("The text names `%s`, and a lab has one node.", node)
	}
	step := d.finished()
	step.Do = typedAsRoot(step.Do, s.walk.judged)
	for i, way := range step.Also {
		step.Also[i] = typedAsRoot(way, s.walk.judged)
	}
	if step.Setup, err = s.setupOf(page, d.name); err != nil {
		return step, err
	}
	if page.Verify == "" {
		return step, nil
	}
	verify, err := s.text(page.Verify)
	step.Verify = []labs.Action{verifyOf(verify, page.Title)}
	return step, err
}

func (s *scenario) lesson(page screen) (lesson, error) {
	text, err := s.text(page.Text)
	if err != nil {
		return lesson{}, err
	}
	answer, err := s.text(page.Answer)
	if err != nil {
		return lesson{}, err
	}
	if answer != "" {
		text += "\n\n<details>\n\n" + answer + "\n\n</details>\n"
	}
	text, folds, err := readable(path.Join(s.name, page.Text), text)
	return folds.lessonOf(tidyEnds(text)), err
}

// setupOf runs the background script to its end, and then the foreground one, which mostly waits for it.
func (s *scenario) setupOf(page screen, name string) ([]labs.Action, error) {
	background, err := s.text(cmp.Or(page.Background, page.CourseData))
	if err != nil {
		return nil, err
	}
	foreground, err := s.text(cmp.Or(page.Foreground, page.Code))
	if err != nil {
		return nil, err
	}
	var actions []labs.Action
	if strings.TrimSpace(background) != "" {
		a := labs.Action{Run: heredocTo(runAsScript, background)}
		if staysRunning(background) {
			a.Run = heredocTo("sudo setsid --fork as-root >/dev/null 2>&1", background)
		}
		actions = append(actions, a)
	}
	if strings.TrimSpace(foreground) != "" {
		a := labs.Action{Run: heredocTo(runAsTyped, foreground)}
		if staysRunning(foreground) {
			a.Todo = []string{"The foreground script of `" + name + "` does not end by itself."}
		}
		actions = append(actions, a)
	}
	if anyCall(background+"\n"+foreground, call.changesCluster) {
		actions = append(actions, labs.Action{Run: heredocTo(runAsTyped, awaitPods)})
	}
	return actions, nil
}

// staysRunning reports whether one of a script's own statements never ends.
func staysRunning(script string) bool {
	file, err := parseCommand(script)
	if err != nil {
		return false
	}
	for _, stmt := range file.Stmts {
		if !stmt.Background && neverEnds(script[stmt.Pos().Offset():min(int(stmt.End().Offset()), len(script))]) {
			return true
		}
	}
	return false
}

var readsKubeconfig = lazyMatcher(`\b(?:kubectl|k) config\b|\.kube/config`)

// verifyOf gives a script a kubeconfig that the learner's choice of namespace does not reach,
// unless the script is about that choice.
func verifyOf(script, title string) labs.Action {
	runner := "sudo KUBECONFIG=" + adminConfig + " as-root"
	if readsKubeconfig(script) {
		runner = "sudo as-root"
	}
	goal := "The step's own check passes"
	if title != "" {
		goal = strings.Join(strings.Fields(title), " ")
	}
	return labs.Action{Run: heredocTo(runner, script), Goal: goal, Within: 30 * time.Second}
}

var controlPlane = lazyregexp.New(`\bcontrolplane\b`)

// text returns one of the scenario's files, with the guest's name for its node. No name gives no text.
func (s *scenario) text(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	data, err := s.bytes(file)
	if err != nil {
		return "", err
	}
	text, err := labs.PlainText(path.Join(s.name, file), data)
	return onOwnNode(text), fault.Input(err)
}

func onOwnNode(text string) string {
	return controlPlane().ReplaceAllString(text, guestimages.HostName)
}

func (s *scenario) bytes(file string) ([]byte, error) {
	data, err := s.readWithin(path.Clean(strings.TrimPrefix(file, "/")))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fault.Inputf("%s: %w", s.name+"/"+file, err)
	}
	return data, nil
}

func (s *scenario) readWithin(file string) ([]byte, error) {
	if !fs.ValidPath(file) {
		return nil, errors.New("it is outside the scenario's folder; copy it in")
	}
	info, err := fs.Stat(s.folder, file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	f, err := s.folder.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(s.left)+1))
	s.left -= len(data)
	if s.left < 0 {
		return nil, fmt.Errorf("with it, the scenario's files are past the limit of %d MiB", labs.MaxSize/2>>20)
	}
	return data, err
}
