package labs

import "testing"

func TestFirstReleasesLabsNeverChange(t *testing.T) {
	for id, digest := range map[string]string{
		"deployment-rollback": "sha256:bdf229ae1a83a68242aee75cccdafd07d0f4e0cfc0009ad6e86de3e7b4fb1038",
		"pause-resume":        "sha256:4a8e774cfd3df0cd8678e1bc7cedd9acba060438f1b90072ea4fe84dc8cf02e3",
		"readiness-gates":     "sha256:a6de730f2bad56a23f025e2dba0a292ae069c0f7562b3c3e30b8f7c3109433c3",
		"revision-history":    "sha256:d5449cdc714a4219f7cc1417d4a88e12ebaa7bb1faca378944ec369add3c58d7",
	} {
		if lab, err := FirstRelease(id); err != nil || lab.Digest != digest {
			t.Errorf("%s is not as it was released: %v", id, err)
		}
		if rewritten := (&Lab{ID: id}); rewritten.Earlier()(digest) == nil {
			t.Errorf("%s is not found by its digest", id)
		}
	}
}
