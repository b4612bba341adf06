//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
)

// changingNames is held by whoever writes the mirror's files.
var changingNames sync.Mutex

// resolveByPattern looks among the keys of names.json that start with ^, which are regular expressions.
// If one matches, its image is served under that whole name from then on. The result is zero if none does.
func (m mirror) resolveByPattern(whole string) (manifest, error) {
	changingNames.Lock()
	defer changingNames.Unlock()
	names := m.readNames()
	for key, found := range names {
		if !strings.HasPrefix(key, "^") {
			continue
		}
		matches, err := regexp.MatchString(key, whole)
		switch {
		case err != nil:
			return manifest{}, err
		case !matches:
			continue
		case found.Refusal != "":
			return found, nil
		}
		found.Digest, err = m.rename(found.Digest, whole)
		if err != nil {
			return manifest{}, err
		}
		names[whole] = found
		data, err := json.Marshal(names)
		if err != nil {
			return manifest{}, err
		}
		return found, replace(m.names(), bytes.NewReader(data), 0o644)
	}
	return manifest{}, nil
}

// An imageManifest is an OCI manifest, with as much detail as rename needs.
type imageManifest struct {
	SchemaVersion int    `json:"schemaVersion"`
	MediaType     string `json:"mediaType"`
	Config        struct {
		MediaType string `json:"mediaType"`
		Size      int    `json:"size"`
		Digest    string `json:"digest"`
	} `json:"config"`
	Layers json.RawMessage `json:"layers"`
}

// namePlaceholder is in the config of a pattern's image, where the name that it is served as belongs.
const namePlaceholder = `"lab.invalid/any-name"`

// rename stores a copy of a manifest whose config names whole, and returns its digest. With a shared config, the
// kubelet would report every container of the image under whichever name was pulled first.
func (m mirror) rename(manifestDigest, whole string) (string, error) {
	data, err := os.ReadFile(m.blob(manifestDigest))
	if err != nil {
		return "", err
	}
	var image imageManifest
	if err := json.Unmarshal(data, &image); err != nil {
		return "", err
	}
	config, err := os.ReadFile(m.blob(image.Config.Digest))
	if err != nil {
		return "", err
	}
	config = bytes.Replace(config, []byte(namePlaceholder), fmt.Appendf(nil, "%q", whole), 1)
	image.Config.Size = len(config)
	image.Config.Digest, err = m.store(config)
	if err != nil {
		return "", err
	}
	data, err = json.Marshal(image)
	if err != nil {
		return "", err
	}
	return m.store(data)
}

// store adds a blob, and returns its digest.
func (m mirror) store(blob []byte) (string, error) {
	sum := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
	return sum, replace(m.blob(sum), bytes.NewReader(blob), 0o644)
}
