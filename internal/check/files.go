package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/spell"
)

// Limits on what a computed name is matched against, and on a file that is read for its kinds.
const (
	mostListed  = 20_000
	largestData = 4 << 20
)

// fileUse is a place that names a file.
type fileUse struct {
	at value.Position
	// fixed says that no variable has a say in the name, and optional that the file need not exist.
	fixed, optional bool
}

// match is a file that a name can mean. It is unsure if it merely fits a name with wildcards.
type match struct {
	path   string
	unsure bool
}

var innerTemplate = regexp.MustCompile(`\{\{.*?\}\}`)

// find returns the files that a name can mean, and reports those that are missing.
// dir is as for [play.Visit.Candidates].
func (s scope) find(dir string, name *symbolic.Value, use fileUse) (all []match) {
	var missing, computed []string
	for _, text := range name.Texts() {
		text = innerTemplate.ReplaceAllLiteralString(strings.TrimSpace(text), symbolic.Wildcard)
		if text == "" {
			continue
		}
		paths := s.matches(dir, text)
		for _, path := range paths {
			all, s.reached[path] = append(all, match{path, !symbolic.Exact(text)}), true
		}
		switch {
		case s.atRunTime(text) || use.optional:
		case !symbolic.Exact(text):
			computed = append(computed, symbolic.Show(text))
		case paths == nil && !s.mentioned[filepath.Base(text)]:
			missing = append(missing, text)
		}
	}
	if computed != nil && dir != "files" && !s.idle {
		s.computed(use.at, computed, len(all))
	}
	// A variable's other values may be for other tasks.
	if use.fixed || all == nil && computed == nil {
		for _, text := range missing {
			s.missing(dir, text, use)
		}
	}
	return all
}

func (s scope) computed(at value.Position, patterns []string, found int) {
	outcome := "what fits it was checked"
	if found == 0 {
		outcome = "nothing that fits it was found to check"
	}
	s.add(computedName, at, certain, "the name %s is computed: %s", strings.Join(patterns, " or "), outcome)
}

func (s scope) missing(dir, name string, use fileUse) {
	var near []string
	candidates := s.candidates(dir, name)
	for _, path := range candidates {
		entries, _ := os.ReadDir(filepath.Dir(path)) // A missing directory has no names to suggest.
		for _, entry := range entries {
			near = append(near, entry.Name())
		}
	}
	s.add(missingFile, use.at, s.reachOfName(use.fixed), "%s was not found, first of all at %s%s",
		name, candidates[0], spell.Hint(filepath.Base(name), near))
}

// reachOfName is how sure it is that a run fails for want of a file.
func (s scope) reachOfName(fixed bool) reach {
	looped, _, _ := s.visit.Task.Loop()
	switch {
	case s.visit.IgnoresErrors():
		return max(s.reach(), tolerated)
	case s.neverNotified():
		return max(s.reach(), unnotified)
	case !fixed || looped != nil && s.visit.Task.Node.Get("when") != nil:
		return max(s.reach(), possible)
	}
	return s.reach()
}

// atRunTime reports whether a file is the image's, or a task writes it or its directory.
func (s scope) atRunTime(name string) bool {
	name = s.outOfImage(name)
	inProject := strings.HasPrefix(name, s.engine.Settings().Root) ||
		s.visit.Role != nil && strings.HasPrefix(name, s.visit.Role.Dir)
	if (filepath.IsAbs(name) || strings.HasPrefix(name, "~")) && !inProject || strings.Contains(name, "://") {
		return true
	}
	return s.written[filepath.Base(name)] || s.written[filepath.Base(filepath.Dir(name))] && strings.Contains(name, "/")
}

func (s scope) outOfImage(name string) string {
	if rest, ok := strings.CutPrefix(name, "/opt/ansible/"); ok {
		path := filepath.Join(s.engine.Settings().Root, rest)
		if len(s.listing(filepath.Dir(path))) > 0 {
			return path
		}
	}
	return name
}

func (s scope) candidates(dir, name string) []string {
	name = s.outOfImage(name)
	paths := s.visit.Candidates(dir, name)
	if s.file != "" && dir == "templates" && !filepath.IsAbs(name) {
		paths = append(paths, filepath.Join(filepath.Dir(s.file), name))
	}
	return paths
}

// matches returns the file that a name means, or all in the project that fit its wildcards.
func (s scope) matches(dir, name string) (paths []string) {
	for _, candidate := range s.candidates(dir, name) {
		if symbolic.Exact(name) {
			if _, err := os.Stat(candidate); err == nil {
				return []string{candidate}
			}
			continue
		}
		known, _, _ := strings.Cut(candidate, symbolic.Wildcard)
		base := filepath.Dir(known + "x")
		// A name that could be anything is looked for only where files of its sort belong.
		if s.atRunTime(name) || strings.HasPrefix(name, symbolic.Wildcard) && filepath.Base(base) != dir {
			continue
		}
		fits := pattern(candidate)
		for _, path := range s.listing(base) {
			if fits.MatchString(path) {
				addOnce(&paths, path)
			}
		}
	}
	return paths
}

func pattern(text string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, symbolic.Wildcard))
	return regexp.MustCompile("^" + strings.ReplaceAll(quoted, symbolic.Wildcard, ".*") + "$")
}

// listing returns the files below a directory, but for hidden ones.
func (c *checker) listing(dir string) []string {
	if paths, known := c.listings[dir]; known {
		return paths
	}
	var paths []string
	// What cannot be listed has no file to check.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || len(paths) == mostListed:
			return fs.SkipDir
		case name != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), "."):
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	c.listings[dir] = paths
	return paths
}

// existing is what fileglob or first_found can give.
func (s scope) existing(terms *symbolic.Value, glob bool) *symbolic.Value {
	all := []*symbolic.Value{}
	for _, name := range symbolic.Either(terms, terms.Member("files").Flatten()).Texts() {
		if glob {
			name = strings.ReplaceAll(name, "*", symbolic.Wildcard)
		}
		for _, dir := range []string{"files", "templates", "vars", "tasks"} {
			for _, path := range s.matches(dir, name) {
				if name != symbolic.Wildcard && (dir == "files" || !glob) {
					all = append(all, symbolic.Constant(path))
				}
			}
		}
	}
	*s.reads++
	if len(all) == 0 {
		return symbolic.Unknown
	}
	return symbolic.Either(all...)
}

// contents is the text of one of some files.
func (s scope) contents(files []match) *symbolic.Value {
	var all []*symbolic.Value
	for _, file := range files {
		if info, err := os.Stat(file.path); err == nil && info.Mode().IsRegular() && info.Size() <= largestData &&
			!file.unsure {
			text, _ := os.ReadFile(file.path) // The text only tells which kinds are used.
			all = append(all, symbolic.Constant(string(text)))
		}
	}
	if len(all) == 0 || len(all) < len(files) {
		all = append(all, symbolic.Unknown)
	}
	return symbolic.Either(all...)
}
