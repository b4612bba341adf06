package author

import (
	"regexp"
	"slices"
	"strings"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/needs"
	"example.com/lab/labs"
)

// A supplier gives a draft the images and add-ons that it uses.
type supplier struct {
	lab    *labs.Lab
	judged bool
	// settled holds the whole names of the images that will pull, or that are meant not to.
	settled map[string]bool
}

// supply is the last stage of every draft. What cannot be had becomes a todo.
// Judged means that the draft has checks of its own, which will settle any doubt.
func supply(lab *labs.Lab, judged bool) error {
	if err := checkSize(lab); err != nil {
		return err
	}
	s := supplier{lab, judged, map[string]bool{}}
	for _, name := range guestimages.CommonNames() {
		s.settled[name] = true
	}
	gaps := needs.Gaps(lab)
	lastImage := map[*labs.Step]string{}
	for _, gap := range gaps {
		if gap.Kind == needs.Image {
			lastImage[gap.Step] = gap.Name
		}
	}
	for _, gap := range gaps {
		switch {
		case gap.Kind == needs.Image:
			s.settleImage(gap, gap.Name == lastImage[gap.Step])
		case gap.IsOffered():
			s.addAddon(gap.Name)
		case gap.Kind != needs.File || !judged:
			s.note(gap)
		}
	}
	for i := range lab.Steps {
		s.addImagesInText(&lab.Steps[i])
	}
	return nil
}

func (s supplier) addAddon(name string) {
	if !slices.Contains(s.lab.Cluster.Addons, name) {
		s.lab.Cluster.Addons = append(s.lab.Cluster.Addons, name)
	}
}

func (s supplier) note(gap needs.Gap) {
	gap.Action.Todo = append(gap.Action.Todo, sentence(gap.Message())+" "+sentence(gap.Remedy(s.lab)))
}

func sentence(words string) string { return strings.ToUpper(words[:1]) + words[1:] + "." }

// settleImage lists an image, or the errors that it is meant to cause. Last means that its step uses no later one.
func (s supplier) settleImage(gap needs.Gap, last bool) {
	whole, err := oci.WholeName(gap.Name)
	if err != nil || s.settled[whole] {
		return
	}
	s.settled[whole] = true
	switch {
	case looksWrong(gap.Name) || saysFails(gap.Step, gap.Name, last && !s.judged):
		s.expectPullErrors(gap.Name)
		if !s.judged {
			gap.Action.Todo = append(gap.Action.Todo,
				gap.Name+" seems meant to fail, so it is in `errors`. If it is not, move it to `images`.")
		}
	case gap.IsOffered():
		s.lab.Images = append(s.lab.Images, labs.Image{Name: gap.Name})
	default:
		s.note(gap)
	}
}

// looksWrong reports whether an image's very name says that it does not exist.
// A tag can be judged only in a repository that is known.
func looksWrong(image string) bool {
	whole, _ := oci.WholeName(image) // a bad name is in no repository
	repository := whole[:strings.LastIndexByte(whole, ':')+1]
	isInIt := func(name string) bool { return strings.HasPrefix(name, repository) }
	isKnown := repository != "" &&
		(guestimages.Plausible(repository+"latest") || slices.ContainsFunc(guestimages.CommonNames(), isInIt))
	return isKnown && !guestimages.Plausible(image) || isMadeUp(image)
}

// expectPullErrors is for the whole lab, as a pod goes on failing after the step that made it.
func (s supplier) expectPullErrors(image string) {
	add := func(pattern string) {
		s.lab.Errors = append(s.lab.Errors, labs.Pattern{Regexp: regexp.MustCompile(pattern)})
	}
	if len(s.lab.Errors) == 0 {
		add("ErrImagePull|ImagePullBackOff")
	}
	add(regexp.QuoteMeta(image) + `\b`)
}

var (
	isMadeUp = lazyMatcher(`(?i)non-?exist|not-?exist|doesnt-?exist|not-?found|no-?such|invalid|wrong|broken|` +
		`typo|\bbad\b`)
	// failingImage is a sentence that says that some image cannot be pulled.
	failingImage = lazyregexp.New(`(?i)(?:[^.\n]|\.\S){0,200}(?:(?:does ?n[o'’]t|not) exist|non-?exist\w+|` +
		`(?:wrong|invalid|bad|broken|incorrect|missing|misspel\w+) (?:\w+ )?(?:image|tag)|typo)(?:[^.\n]|\.\S){0,200}`)
	isAboutImages = lazyMatcher(`(?i)\b(?:image|tag|version|pull)`)
	saysMend      = lazyMatcher(`(?i)\b(?:fix|correct|repair|resolve|troubleshoot)`)
	// imageInText is a name with a tag, or a bare name beside the word "image".
	imageInText = lazyregexp.New("([a-z][\\w./-]*:\\w(?:[\\w.-]*\\w)?)|\\bimage:? [`*'\"]*([a-z]+)(?:[^\\w:/.-]|" +
		"\\.\\s)|" +
		"([a-z]+)[`*'\"]* image\\b")
	hasPort = lazyMatcher(`:(?:[5-9]\d|\d{3,})$`)
)

// saysFails reports whether a step's text says that an image does not exist: by naming it alone,
// or, if byDefault is set, by naming none.
func saysFails(step *labs.Step, image string, byDefault bool) bool {
	if step == nil {
		return false
	}
	const most = 1 << 16
	text := step.Title + "\n" + step.Text + "\n" + step.Explanation
	text = text[:min(len(text), most)]
	_, tag, hasTag := strings.Cut(image, ":")
	for _, said := range failingImage().FindAllString(text, -1) {
		named := slices.DeleteFunc(imagesIn(said), func(name string) bool { return !strings.Contains(name, ":") })
		switch {
		case saysMend(said):
		case slices.Equal(named, []string{image}):
			return true
		case len(named) > 0 || !isAboutImages(said):
		case hasTag && slices.Contains(token().FindAllString(said, -1), tag), byDefault && !saysMend(text):
			return true
		}
	}
	return false
}

func imagesIn(text string) []string {
	var images []string
	for _, m := range imageInText().FindAllStringSubmatch(text, -1) {
		if name := m[1] + m[2] + m[3]; !hasPort(name) {
			images = append(images, name)
		}
	}
	return images
}

// addImagesInText lists the stand-ins that a step tells the learner to use, though its solution may not.
func (s supplier) addImagesInText(step *labs.Step) {
	const most = 50
	images := imagesIn(step.Title + "\n" + step.Text + "\n" + step.Explanation)
	for _, name := range images[:min(len(images), most)] {
		_, isStandIn := guestimages.StandInFor(name)
		whole, err := oci.WholeName(name)
		if err == nil && isStandIn && !s.settled[whole] && !looksWrong(name) && !saysFails(step, name, false) {
			s.settled[whole] = true
			s.lab.Images = append(s.lab.Images, labs.Image{Name: name})
		}
	}
}
