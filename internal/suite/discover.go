package suite

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
)

// caseList finds what is meant as a suite even when its kind is missing or misspelt.
var caseList = regexp.MustCompile(`(?m)^cases:`)

// Discover returns the suites in files and folders, and a fault for each that
// it could not load. In a folder it passes over whatever is not a suite.
func Discover(paths []string, formats []Format) (suites []*Suite, faults []error) {
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := manifest.Files(path)
		faults = append(faults, manifest.Faults(err)...)
		for _, file := range files {
			if seen[filepath.Clean(file)] {
				continue
			}
			seen[filepath.Clean(file)] = true
			for document := range manifest.Documents([]string{file}, nil) {
				suite, err := load(document, formats, file == path)
				faults = append(faults, manifest.Faults(err)...)
				if suite != nil {
					suites = append(suites, suite)
				}
			}
		}
	}
	return suites, faults
}

func load(document manifest.Document, formats []Format, named bool) (*Suite, error) {
	meant := named || document.Line == 0 ||
		inTestFolder(document.File) && (document.Text == nil || caseList.Match(document.Text))
	marked := slices.ContainsFunc(formats, func(f Format) bool { return bytes.Contains(document.Text, []byte(f.Mark)) })
	if !meant && !marked {
		return nil, nil
	}
	objects, err := document.Objects()
	if err != nil && (meant || !errors.Is(err, manifest.ErrNotObject)) {
		return nil, err
	}
	for _, object := range objects {
		for _, format := range formats {
			if suite, err := format.Load(object); suite != nil || err != nil {
				return suite, err
			}
		}
	}
	if !meant || len(objects) == 0 {
		return nil, nil
	}
	var marks []string
	for _, format := range formats {
		marks = append(marks, format.Mark)
	}
	return nil, objects[0].Errorf("kind", "not a test suite: it has none of %s", strings.Join(marks, ", "))
}

func inTestFolder(file string) bool {
	folders := strings.Split(filepath.Dir(file), string(filepath.Separator))
	return slices.Contains(folders, "tests") || slices.Contains(folders, "test")
}
