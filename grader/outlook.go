package grader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// An Outlook says whether waiting may help a step whose state is not as it should be.
type Outlook string

// The outlooks. A step whose probes all pass has none.
const (
	// Wrong is a state that only a person can mend, such as a field of a spec.
	Wrong Outlook = "wrong"
	// Happening is a state that the cluster is still working on.
	Happening Outlook = "happening"
	// AtRest is a state that the cluster has come to, and shows no sign of leaving.
	AtRest Outlook = "at_rest"
	// Unknown is any other: the cluster has no sign for what the probe reads, or gave none.
	Unknown Outlook = "unknown"
)

// An unmetProbe is a verify that failed.
type unmetProbe struct {
	*action
	target   *target
	findings []finding
}

const systemNamespace = "kube-system"

// namespaceOf returns that of an object such as default/pod/web, or "" if it is in none.
func namespaceOf(object string) string {
	if parts := strings.SplitN(object, "/", 3); len(parts) == 3 {
		return parts[0]
	}
	return ""
}

// isAboutSystem reports whether the step has a learner work on the cluster's own parts.
func (s *step) isAboutSystem() bool {
	names := func(text string) bool { return containsAny(text, systemNamespace, "/etc/kubernetes") }
	return names(s.Text) || slices.ContainsFunc(slices.Concat(s.setup, s.actions()), func(a *action) bool {
		return names(a.Command())
	})
}

// concerns reports whether a sign may have to do with what the probe reads.
func (p unmetProbe) concerns(s *step, sign transcript.Sign) bool {
	namespace := namespaceOf(sign.Object)
	if p.target != nil && p.target.namespace != "" {
		return namespace == "" || namespace == p.target.namespace
	}
	return namespace != systemNamespace || s.aboutSystem
}

// lastActivity returns what the cluster was busy with at the step's last check, if that is known.
func (l *stepLog) lastActivity() (transcript.Activity, bool) {
	observed := l.commands[transcript.Observe]
	if len(observed) == 0 {
		return transcript.Activity{}, false
	}
	return transcript.ActivityOf(observed[len(observed)-1].Stdout)
}

// forecast says in f what is to be expected of the probes that failed, and by which signs.
func (f *Feedback) forecast(s *step, unmet []unmetProbe, log *stepLog, hidden *secrets) {
	if len(unmet) == 0 {
		return
	}
	f.Outlook, f.Within = Unknown, unmet[0].Within
	activity, known := log.lastActivity()
	if !known {
		return
	}
	var signs []transcript.Sign
	for _, sign := range activity.Signs {
		if slices.ContainsFunc(unmet, func(p unmetProbe) bool { return p.concerns(s, sign) }) {
			signs = append(signs, sign)
		}
	}
	if s.checksPause(unmet) {
		signs = slices.DeleteFunc(signs, func(sign transcript.Sign) bool { return sign.Reason == "Paused" })
	}
	f.tell(signs, hidden)
	autoscaled := slices.ContainsFunc(signs, func(sign transcript.Sign) bool { return sign.Reason == "Autoscaler" })
	isWrong := func(p unmetProbe) bool {
		return slices.ContainsFunc(p.findings, func(found finding) bool { return found.firm })
	}
	switch {
	case slices.ContainsFunc(unmet, isWrong) && !autoscaled:
		f.Outlook = Wrong
	case len(f.Happening) > 0:
		f.Outlook = Happening
	case unmet[0].isAtRest(s, activity):
		f.Outlook = AtRest
	}
}

// checksPause reports whether a probe that has been met is about pausing. A pause is then what the step wants.
func (s *step) checksPause(unmet []unmetProbe) bool {
	return slices.ContainsFunc(s.verify, func(a *action) bool {
		isUnmet := slices.ContainsFunc(unmet, func(p unmetProbe) bool { return p.action == a })
		return !isUnmet && a.Expect != nil && strings.Contains(fmt.Sprint(a.Run, a.Expect.Assert), "paused")
	})
}

// aboutEnding finds a claim on how a container ends, of which a running one gives no sign.
var aboutEnding = lazyregexp.New(`(?i)restart|crash|laststate|terminated|completed|succeeded|failed|oomkilled|evicted`)

// isAtRest reports whether nothing in the cluster is about to change what the probe reads.
func (p unmetProbe) isAtRest(s *step, activity transcript.Activity) bool {
	if p.target == nil || !p.target.kind.tracked {
		return false
	}
	if p.Expect != nil && aboutEnding().MatchString(fmt.Sprint(p.Run, p.Expect.Assert, p.phrases(p.Expect.Stdout))) {
		return false
	}
	// A kubelet makes a static pod in its own time, and names it after the node.
	isNamedAfter := func(node string) bool { return strings.HasSuffix(p.target.name, "-"+node) }
	if slices.ContainsFunc(activity.Nodes, isNamedAfter) {
		return false
	}
	return !slices.ContainsFunc(activity.Signs, func(sign transcript.Sign) bool {
		switch sign.State {
		case transcript.Stuck:
			return false
		case transcript.Timed:
			return p.concerns(s, sign) && time.Duration(sign.Seconds)*time.Second <= p.Within
		}
		// While one of the cluster's own parts is down, the rest may only seem to be at rest.
		return p.concerns(s, sign) || namespaceOf(sign.Object) == systemNamespace
	})
}

// signWords has, by reason, what a sign says of a workload or a pod.
var signWords = map[string]string{
	"RollingOut":                 "is rolling out",
	"Paused":                     "is paused, so its change does not roll out",
	"ProgressDeadlineExceeded":   "has passed its progress deadline",
	"FailedCreate":               "is not allowed to create its pods",
	"Starting":                   "is starting",
	"Terminating":                "is being deleted",
	"NotDeleted":                 "should have been deleted by now",
	"NotScheduled":               "has not been given a node",
	"Unschedulable":              "fits on no node",
	"SchedulingGated":            "is held back by a scheduling gate",
	"ErrImagePull":               "cannot pull its image",
	"ImagePullBackOff":           "cannot pull its image",
	"InvalidImageName":           "has an image name that is not valid",
	"ErrImageNeverPull":          "is not allowed to pull its image",
	"CrashLoopBackOff":           "keeps ending and being started again",
	"CreateContainerConfigError": "cannot start as it is configured",
	"FailedMount":                "cannot mount a volume",
	"Initializing":               "is waiting for an init container",
	"NotReady":                   "does not become ready",
}

// Reasons that are lab's own and not Kubernetes', and those that are about a workload and not its pods.
const (
	ownReasons      = "RollingOut Paused Starting Terminating NotDeleted NotScheduled Initializing NotReady"
	workloadReasons = "RollingOut Paused ProgressDeadlineExceeded FailedCreate"
)

// tell puts into words the signs of what is moving, and of what is held up.
func (f *Feedback) tell(signs []transcript.Sign, hidden *secrets) {
	told := map[string]bool{}
	for _, sign := range signs {
		key := sign.Object + " " + string(sign.State) + " " + signWords[sign.Reason]
		if sign.State == transcript.Moving {
			f.Progress += sign.Object + sign.Reason + sign.Detail
		}
		if told[key] || sign.State == transcript.Timed {
			continue
		}
		told[key] = true
		lines := &f.Stuck
		if sign.State == transcript.Moving {
			lines = &f.Happening
		}
		if line := describeSign(sign, hidden); !slices.Contains(*lines, line) && len(*lines) < maxListed {
			*lines = append(*lines, line)
		}
	}
}

func describeSign(sign transcript.Sign, hidden *secrets) string {
	namespace := namespaceOf(sign.Object)
	kind, name, _ := strings.Cut(strings.TrimPrefix(sign.Object, namespace+"/"), "/")
	givesAnswer := slices.ContainsFunc([]string{name, namespace, sign.Reason}, hidden.isIn) || hidden.isUntoldName(kind)
	if givesAnswer || hidden.diagnosis && sign.State != transcript.Moving {
		if sign.State == transcript.Moving {
			return "the cluster is at work"
		}
		return "something in the cluster is held up"
	}
	subject := fmt.Sprintf("%s %q", kind, name)
	if namespace != "" && namespace != "default" {
		subject += " in namespace " + namespace
	}
	if kind != "pod" && kind != "namespace" && !text.Among(sign.Reason, workloadReasons) {
		subject = "a pod of " + subject
	}
	line := subject + " " + cmp.Or(signWords[sign.Reason], "cannot start")
	if !text.Among(sign.Reason, ownReasons) {
		line += " (" + sign.Reason + ")"
	}
	return line
}
