package kube

import "slices"

// secrets holds the JSON of the Secrets that a run came across.
type secrets [][]byte

func isSecret(resource *Resource) bool { return resource.Kind == "Secret" && resource.Group == "" }

func (s *secrets) note(resource *Resource, data []byte) {
	if !isSecret(resource) || len(data) == 0 {
		return
	}
	recent := (*s)[max(0, len(*s)-8):]
	if !slices.ContainsFunc(recent, func(noted []byte) bool { return &noted[0] == &data[0] }) {
		*s = append(*s, data)
	}
}

// Secrets returns the JSON of each Secret that the run read, wrote or tried to write.
func (s *Session) Secrets() [][]byte { return s.secrets }

// RecallSecrets adds to [Session.Secrets] those that earlier runs touched.
func (s *Session) RecallSecrets() {
	if s.owner == nil {
		return
	}
	var entries []*entry
	s.owner.mu.Lock()
	for e := range s.owner.uses {
		if isSecret(e.kind.resource) {
			entries = append(entries, e)
		}
	}
	s.owner.mu.Unlock()
	for _, e := range entries {
		object, _ := e.current()
		if object != nil {
			s.secrets.note(e.kind.resource, object.JSON)
		}
	}
}
