package kube

// Use is what a task asked of an object or, with no name, of a kind. It is the
// same whatever the cluster held, which the requests that were sent are not.
type Use struct {
	Ref
	Subresource string
	// Verb is RBAC's. "create" stands for create or patch, whichever it takes.
	Verb string
	// Body is the definition or patch of a write.
	Body []byte
}

// Uses returns what a dry run asked for. Other runs keep no such list.
func (s *Session) Uses() []Use { return s.uses }

// LastUse returns what the run is doing, or did last. Its Resource is nil before the first.
func (s *Session) LastUse() Use { return s.lastUse }

func (s *Session) noteUse(use Use) {
	if s.lastUse = use; s.options.DryRun {
		s.uses = append(s.uses, use)
	}
}

func (s *Session) noteWrite(w *Write) {
	use := Use{Ref: w.Ref, Verb: "create", Body: w.Body}
	if w.MustExist {
		use.Verb = "patch"
	}
	s.noteUse(use)
	if w.Strategy == Replace {
		use.Verb = "update"
		s.noteUse(use)
	}
}

func (s *Session) notePatch(p *Patch) {
	use := Use{Ref: p.Ref, Subresource: p.Subresource, Verb: "patch", Body: p.Body}
	if p.Type == "" {
		use.Verb = "update"
	}
	s.noteUse(use)
}
