package reply

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// The replies in these tables are model-written and model-labelled. Each row lists them between bars.

func TestNumber(t *testing.T) {
	const (
		pods      = "How many pods with the new image did the controller create?"
		revisions = "How many revisions did scaling add to the history?"
		current   = "Which revision is current now?"
		deadline  = "For how many seconds may the rollout stall?"
	)
	for _, tc := range []struct{ prompt, want, replies string }{
		{pods, "2", "2|two|Two.|TWO|2.|2!|2?| 2 |`2`|\"2\"|**2**"},
		{pods, "2", "(2)|２|02|2.0|2pods|2x|+2|- 2|=2|~2|about 2|maybe two"},
		{pods, "2", "It created 2 pods|the controller made two new ones|2 (two)|2 pods of nginx:1.25|I think it's 2"},
		{pods, "2", "2, web-1 and web-3|two with the v3 tag|2, not 3|not 3, 2|not 1 but 2|2 rather than 1|no, 2"},
		{pods, "2", "2 instead of one|not sure, 2|I don’t know... 2?|the new one has 2|2 once it settles|2/2|twice"},
		{pods, "2", "2 for revision 3|2 in the 3rd ReplicaSet|2 on 10.0.0.1"},
		{pods, "2", "2 in k8s 1.37.2|answer:2|pods:2|2, no more"},
		{pods, "2", "update-demo-5c5f8cc7f has 2|2 running redis:7|at first 2|5-3=2|5 - 3 = 2|it isn't 3, it's 2"},
		{pods, "4", "max 4|3+1=4|3 + 1 = 4|4 = 3+1|3 old + 1 new = 4 pods|three plus one is four|2x2=4|at most four"},
		{pods, "5", "5 (4 + 1 surge)|five (four plus one)"},
		{pods, "several", "5 (or 3+1)|5 (3+1=4)|5 (4)|(4 + 1)"},
		{pods, "4", "no more than 4|never more than 4|it doesn't go above 4|<= 4|replicas=4|--replicas=4"},
		{pods, "10", "up to 10|revisionHistoryLimit: 10|revisionHistoryLimit:10|spec.revisionHistoryLimit = 10|ten"},
		{pods, "10", "the last 10|10 (the default)|10 old ReplicaSets|default is 10.|it keeps ten of them"},
		{pods, "2.5", "2.5|2.50 pods"},
		{pods, "7", "4+3=7"},
		{pods, "0.5", ".5|half"},
		{pods, "-1", "-1|minus one|−1"},
		{"What is maxSurge?", "25", "25%|twenty-five|twenty five|25 percent"},
		{"How many percent may be unavailable?", "25", "25%"},
		{"How many pods must stay available?", "3", "at least 3|no fewer than three"},
		{pods, "1000", "1,000|1000|1 000|a thousand|one thousand|1k"},
		{pods, "1250", "1,250 pods|one thousand two hundred and fifty|twelve hundred fifty"},
		{pods, "110", "a hundred and ten|one hundred ten"},
		{pods, "12", "twelve|a dozen"},
		{revisions, "1", "just one|only 1|a single revision|one new revision"},
		{revisions, "1", "exactly one|one, revision 3|a new one|once"},
		{revisions, "1", "both changes made one revision|1 (nginx:1.26 and the limits)|not two just one|just the 1"},
		{revisions, "0", "0|zero|none|None.|nil"},
		{revisions, "0", "nothing|Scaling added no revisions|no new revision|no new ones|no changes"},
		{revisions, "0", "it didn't add any|didnt add any"},
		{revisions, "0", "It did not create a new revision|not a single one|none at all"},
		{revisions, "0", "scaling doesn't make one|no, none"},
		{revisions, "0", "0, scaling doesn't change the template|it didn't change so 0"},
		{revisions, "0", "there weren't any|zero new revisions|none, it is still at revision 1"},
		{current, "3", "3|revision 3|Revision #3|the 3rd|the third|third one|rev 3|3, not revision 1|number 3"},
		{deadline, "600", "600|600s|600 seconds|10 minutes|10m|ten min|600s (10 minutes)|six hundred"},

		{revisions, "none", "no idea|No clue|I have no earthly idea|I don't have any idea|dunno"},
		{revisions, "none", "idk|?|no|nope|yes|zero idea"},
		{revisions, "none", "not sure|I don't know anything|no one knows|a few|some"},
		{revisions, "none", "many|it didn't|no thanks|no way|..."},
		{revisions, "none", "revision 3|it added revision 2|the 2nd|the old one|all at once|no it did|not none"},
		{pods, "none", "not 2|it isn't two|I don't think it's 2|anything but 2|!= 2|it didn't create 2|other than 2"},
		{pods, "none", "nginx:1.25|web-2|v1|k8s|1.25.3|10.0.0.2|redis:7|agnhost:2.53|someone|often|NaN|Inf|1e400"},
		{pods, "none", "one each|1 per change|one for each change|more than 2|less than two|>2|2+|2 or more|over 2"},
		{pods, "several", "2 or 3|1 per change, so 2|2-3|2,3|2, 3"},
		{pods, "several", "1 2 3|one two|two or three|between 2 and 4|2/4|2 of 5"},
		{pods, "several", "3+1|two and a half|2 (or 3)|3+1=4 or 5|2 or 3+1=4|min=3, max=4|0 1 2 3 4|none or one|2,5"},
		{revisions, "several", "1+1|1 + 1|1 1|one and one|1 for the image, 1 for the limits|one here and 1 there"},
		{pods, "none", "at least 2|at least two, probably more|25%|2 percent|4xx"},
		{revisions, "none", "not sure, none of this makes sense|nothing works|nothing comes to mind"},
		{revisions, "none", "each change made one|every change adds 1"},
		{revisions, "none", "1 is wrong|I did nothing|I didn't do any of it"},
		{revisions, "0", "Scaling does not add revisions|it never creates a revision"},
		{revisions, "0", "none (0)|0, it made no revision"},
		{revisions, "1", "one single revision|a single one|one (1)|Only one revision was added for both changes"},
		{revisions, "several", "no revisions were added, there is still 1|half a dozen"},
		{current, "several", "revision 3 or 4|3rd or 4th|first or second"},
	} {
		for reply := range strings.SplitSeq(tc.replies, "|") {
			number, err := Number(reply, tc.prompt)
			got := Digits(number)
			if errors.Is(err, ErrNoNumber) {
				got = "none"
			} else if errors.Is(err, ErrSeveralNumbers) {
				got = "several"
			}
			if got != tc.want {
				t.Errorf("%q gives %s, want %s", reply, got, tc.want)
			}
		}
	}
}

func TestChoice(t *testing.T) {
	const prompt = "What kind of object owns the pods?"
	owners := []string{"Deployment", "ReplicaSet", "Node", "Pod"}
	senders := []string{"kubectl", "The API server", "The kubelet"}
	states := []string{"Ready", "Not ready", "Ready, but not available"}
	for _, tc := range []struct {
		choices       []string
		want, replies string
	}{
		{owners, "ReplicaSet", "ReplicaSet|replicaset|REPLICASETS"},
		{owners, "ReplicaSet", "a replica-set|the Replica Set.|replica_sets|`ReplicaSet`"},
		{owners, "ReplicaSet", "rs|an RS|b|B|b)|(b)|b."},
		{owners, "ReplicaSet", "option b|I think it's b|2|#2|b) ReplicaSet|2. replica set|two"},
		{owners, "ReplicaSet", "The ReplicaSet owns the pods"},
		{owners, "ReplicaSet", "pods are owned by a ReplicaSet|ReplicaSet/web-5c5f8cc7f"},
		{owners, "ReplicaSet", "ReplicaSet, not the Deployment"},
		{owners, "ReplicaSet", "not the Deployment but its ReplicaSet|replicaset.apps"},
		{owners, "ReplicaSet", "it isn't the Deployment, it's the ReplicaSet|a ReplicaSet rather than a Deployment"},
		{owners, "ReplicaSet", "not sure, ReplicaSet?|the ReplicaSet's|not a Node - a ReplicaSet|no, the ReplicaSet"},
		{owners, "Deployment", "Deployment, not the ReplicaSet|a Deployment, not a pod|deployment not replicaset"},
		{owners, "Deployment", "a|A|1"},
		{owners, "Deployment", "deploy|Deployment (not ReplicaSet)|a Deployment instead of a ReplicaSet"},
		{owners, "Pod", "pod|Pods|a pod|d"},
		{owners, "none", "no idea|no|e|5|0"},
		{owners, "none", "Service|not the ReplicaSet|neither Deployment nor ReplicaSet|replica|not b|a b"},
		{owners, "none", "the ReplicaSet doesn't|ReplicaSet is wrong|anything but a ReplicaSet"},
		{owners, "none", "nodeport|no ReplicaSet|?"},
		{owners, "several", "Deployment or ReplicaSet|ReplicaSet/Deployment"},
		{owners, "several", "Deployment ReplicaSet Node Pod|pod or replicaset"},
		{owners, "several", "a or b|a,b|b and c"},
		{owners, "several", "a) ReplicaSet|ReplicaSet or c|pod, replicaset|the Deployment's ReplicaSet"},
		{senders, "The API server", "api server|apiserver|the API-server did|kube-apiserver|b|API server, not kubectl"},
		{senders, "The kubelet", "kubelet|a kubelet|3"},
		{states, "Ready", "ready|it is ready"},
		{states, "Not ready", "not ready|NotReady|it's not ready|it isn't ready"},
		{states, "Ready, but not available", "ready but not available|c"},
		{[]string{"Yes", "No"}, "No", "no|No.|no, it doesn't|no it did not|b"},
		{[]string{"Yes", "No"}, "none", "no idea|I have no clue|not sure|maybe"},
		{[]string{"Yes", "No"}, "several", "yes and no|yes/no"},
		{[]string{"2", "3", "1"}, "1", "1|one|c|just 1"},
		{[]string{"2", "4", "8"}, "none", "1|3|2.4|24"},
		{[]string{"nginx:1.25", "nginx:12.5"}, "nginx:1.25", "nginx 1.25|it runs nginx:1.25|a"},
		{[]string{"B", "A"}, "A", "a|A."},
		{[]string{"Ingress", "NetworkPolicy"}, "Ingress", "ingresses|an ingress|ing"},
		{[]string{"Ingress", "NetworkPolicy"}, "NetworkPolicy", "network policies|netpol"},
	} {
		for reply := range strings.SplitSeq(tc.replies, "|") {
			place, err := Choice(reply, prompt, tc.choices)
			got := tc.choices[place]
			if errors.Is(err, ErrNoChoice) {
				got = "none"
			} else if errors.Is(err, ErrSeveralChoices) {
				got = "several"
			}
			if got != tc.want {
				t.Errorf("%q of %q gives %s, want %s", reply, tc.choices, got, tc.want)
			}
		}
	}
}

func TestAChoiceThatThePromptNames(t *testing.T) {
	const prompt = "In `kubectl rollout undo`, who works out which template to go back to?"
	choices := []string{"API server", "Deployment controller", "kubectl", "kubelet"}
	for want, replies := range map[string]string{
		"kubectl":    "kubectl itself|kubectl not the controller|kubectl works it out|kubectl rollout undo does",
		"API server": "in kubectl rollout undo it is the API server",
		"": "kubectl picks it, then sends a patch to the API server|kubectl asks the server to do it|" +
			"the controller, when you run kubectl rollout undo",
	} {
		for reply := range strings.SplitSeq(replies, "|") {
			place, err := Choice(reply, prompt, choices)
			if (err != nil) != (want == "") || err == nil && choices[place] != want {
				t.Errorf("%q gives %s and %v, want %q", reply, choices[place], err, want)
			}
		}
	}
}

func TestValues(t *testing.T) {
	const prompt = "Which node runs the first pod, if it is not solo or another?"
	for replies, want := range map[string]bool{
		"node01| node01 |node01.|`node01`|\"node01\"|Node01|on node01|It runs on the node node01.|node: node01": true,
		"node02|node011|not node01|node01 or node02|solo or node01|node01 node02|node01,node02|no idea":         false,
	} {
		for reply := range strings.SplitSeq(replies, "|") {
			if got := Values(reply, prompt); slices.Contains(got, "node01") != want {
				t.Errorf("%q may mean %q", reply, got)
			}
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add("not 3+1=4, b) a replica-set", "How many?", "Replica set")
	f.Fuzz(func(t *testing.T, reply, prompt, choice string) {
		if place, _ := Choice(reply, prompt, []string{choice, "other"}); place < 0 || place > 1 {
			t.Errorf("the choice is %d", place)
		}
		if values := Values(reply, prompt); len(values) == 0 {
			t.Error("it may mean nothing")
		}
	})
}
