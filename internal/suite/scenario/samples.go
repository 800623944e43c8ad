package scenario

import (
	"context"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
	"github.com/reeve/reeve/internal/suite"
)

const checksKind = "SampleChecks"

// check is a test that every sample gets.
type check struct {
	id, title string
	run       func(*sampleChecks, context.Context, *installation) (suite.Outcome, error)
}

var checks = []check{
	{"reconciles", "it reconciles", (*sampleChecks).reconciles},
	{"second-run", "a second run changes nothing", (*sampleChecks).secondRun},
	{"deleted-child", "a deleted child returns", (*sampleChecks).deletedChild},
	{"deletion", "deletion leaves nothing behind", (*sampleChecks).deletion},
	{"cut-short", "a run cut short still converges", (*sampleChecks).cutShort},
}

// exemption takes samples out of checks. An empty list means all.
type exemption struct {
	samples []*sample
	checks  []string
	reason  string
}

func (e exemption) covers(s *sample, c check) bool {
	return (len(e.samples) == 0 || slices.Contains(e.samples, s)) &&
		(len(e.checks) == 0 || slices.Contains(e.checks, c.id))
}

// loadChecks reads a document that gives the checks of some samples their setup and their exemptions.
func (r *Runner) loadChecks(document manifest.Object) (*suite.Suite, error) {
	if document.Kind() != checksKind {
		return nil, nil
	}
	operator, err := r.operatorOf(document)
	if err != nil {
		return nil, err
	}
	f := manifest.ReadFields(document, append([]string{"kind", "name", "samples", "skip"}, setupKeys...)...)
	samples := readSamples(f, "samples", operator)
	if !f.Has("samples") {
		samples = operator.samples
	}
	if len(operator.samples) == 0 {
		f.Faultf("kind", "the operator has no samples: put one below config/samples/")
	}
	loaded := &suite.Suite{Name: f.String("name"), File: document.File, Serial: true}
	from, exemptions := readSetup(f, setup{}), readExemptions(f, operator)
	for _, s := range samples {
		loaded.Cases = append(loaded.Cases, r.casesOf(operator, s, from, exemptions, document.Line)...)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	operator.lastSuite = loaded
	return loaded, nil
}

func readSamples(f manifest.Fields, key string, operator *operatorDir) (samples []*sample) {
	var names []string
	for _, s := range operator.samples {
		names = append(names, s.String())
	}
	for _, m := range readMentions(f, key) {
		before := len(samples)
		for _, s := range operator.samples {
			if s.Kind() == m.kind && s.Name() == m.name && (m.namespace == "" || m.namespace == s.namespace()) {
				samples = append(samples, s)
			}
		}
		name := m.kind + "/" + m.name
		if len(samples) == before && m.name != "" {
			f.Faultf(key, "there is no sample %s%s", name, spell.Hint(name, names))
		}
	}
	return samples
}

func readExemptions(parent manifest.Fields, operator *operatorDir) (exemptions []exemption) {
	var ids []string
	for _, c := range checks {
		ids = append(ids, c.id)
	}
	for _, f := range parent.List("skip", "sample", "check", "reason") {
		f.Require("reason")
		e := exemption{samples: readSamples(f, "sample", operator), checks: f.Strings("check"), reason: f.String("reason")}
		for _, id := range e.checks {
			if !slices.Contains(ids, id) {
				f.Faultf("check", "there is no check %q: the checks are %s", id, strings.Join(ids, ", "))
			}
		}
		exemptions = append(exemptions, e)
	}
	return exemptions
}

// defaultChecks returns a suite for each file of samples that no document has covered.
func (r *Runner) defaultChecks(operator *operatorDir) (suites []*suite.Suite) {
	for _, s := range operator.samples {
		if s.covered {
			continue
		}
		if len(suites) == 0 || suites[len(suites)-1].File != s.File {
			suites = append(suites, &suite.Suite{File: s.File, Serial: true})
		}
		last := suites[len(suites)-1]
		last.Cases = append(last.Cases, r.casesOf(operator, s, setup{}, nil, s.Line)...)
	}
	return suites
}

func (r *Runner) casesOf(operator *operatorDir, s *sample, from setup, exemptions []exemption, line int) []suite.Case {
	var cases []suite.Case
	s.covered = true
	if !r.wants(s) {
		return nil
	}
	from.given, from.stubs = inNamespace(from.given, s.namespace()), from.stubs.Over(r.options.Stubs)
	state := &sampleChecks{sample: s, setup: from}
	for _, c := range r.checks {
		run := func(ctx context.Context, on *installation) (suite.Outcome, error) {
			if state.broken {
				return suite.Outcome{Inapplicable: "the sample does not reconcile"}, nil
			}
			return c.run(state, ctx, on)
		}
		one := r.newCase(s.String()+": "+c.title, line, operator, false, run)
		i := slices.IndexFunc(exemptions, func(e exemption) bool { return e.covers(s, c) })
		if i >= 0 {
			one.Skip = exemptions[i].reason
		}
		cases = append(cases, one)
	}
	return cases
}

func (r *Runner) wants(s *sample) bool {
	return len(r.options.Kinds) == 0 || slices.Contains(r.options.Kinds, s.Kind())
}
