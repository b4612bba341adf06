package author

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/pattern"

	"example.com/lab/internal/fault"
	"example.com/lab/labs"
)

// An asset is some of the files under assets/, and the folder of the node in which they go.
type asset struct{ File, Target, Chmod string }

const (
	assetFolder = "assets"
	maxAssets   = 1000
)

// readAssets adds the setup that puts the assets in place. Each keeps its path below assets/.
func (s *scenario) readAssets(byHost map[string][]asset) error {
	files, err := s.assetFiles()
	if err != nil {
		return err
	}
	written := map[string]bool{}
	var commands []string
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		for _, a := range byHost[host] {
			if host != "host01" && host != "client" {
				s.lab.Todo = append(s.lab.Todo, fmt.Sprintf("%s is for %s, and a lab has one node.", a.File, host))
				continue
			}
			for _, file := range a.matching(files) {
				if !written[file] {
					if err := s.writeAsset(file); err != nil {
						return err
					}
				}
				written[file] = true
				commands = append(commands, a.install(file))
			}
			if len(commands) > maxDrafted {
				return fault.Inputf("%s: more than %d copies of assets, the limit for a draft", s.name, maxDrafted)
			}
		}
	}
	if len(commands) > 0 {
		script := "set -e\n" + strings.Join(commands, "\n") + "\nrm -r " + uploadFolder
		s.lab.Setup = append(s.lab.Setup, labs.Action{Run: heredocTo("sudo as-root", script)})
	}
	return nil
}

// assetFiles returns the paths below assets/.
func (s *scenario) assetFiles() ([]string, error) {
	var files []string
	err := fs.WalkDir(s.folder, assetFolder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case len(files) == maxAssets:
			return fmt.Errorf("more than %d assets, the limit for a draft", maxAssets)
		}
		files = append(files, strings.TrimPrefix(file, assetFolder+"/"))
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("%s: %w", s.name, err)
	}
	return files, nil
}

// matching returns the files that a's pattern names, or that are in a folder that it names.
func (a asset) matching(files []string) []string {
	source, err := pattern.Regexp(path.Clean(a.File), pattern.Filenames)
	if err != nil {
		return nil
	}
	re, err := regexp.Compile("^(?:" + source + ")(?:/|$)")
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !re.MatchString(file) })
}

const uploadFolder = "/tmp/scenario-assets"

func (s *scenario) writeAsset(file string) error {
	data, err := s.bytes(path.Join(assetFolder, file))
	if err != nil {
		return err
	}
	upload := path.Join(uploadFolder, file)
	if utf8.Valid(data) && !slices.Contains(data, 0) {
		content := onOwnNode(strings.ReplaceAll(string(data), "\r\n", "\n"))
		s.lab.Setup = append(s.lab.Setup, labs.Action{Write: upload, Content: content})
		return nil
	}
	s.lab.Setup = append(s.lab.Setup,
		labs.Action{Write: upload + ".base64", Content: base64.StdEncoding.EncodeToString(data)},
		labs.Action{Run: "base64 -d " + shellWordOf(upload+".base64") + " > " + shellWordOf(upload)})
	return nil
}

func (a asset) install(file string) string {
	target := shellWordOf(path.Join(inRootsHome(a.Target), file))
	command := "install -D -m 644 -- " + shellWordOf(path.Join(uploadFolder, file)) + " " + target
	if a.Chmod == "" {
		return command
	}
	return command + "\nchmod -- " + shellWordOf(a.Chmod) + " " + target
}
