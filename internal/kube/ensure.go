package kube

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// Strategy is how a [Write] changes an object that exists.
type Strategy int

// Merge patches the object, Replace puts the body in its place, and ServerSideApply applies it.
const (
	Merge Strategy = iota
	Replace
	ServerSideApply
)

// Write asks that an object be as a definition says.
type Write struct {
	Ref
	// Body is the definition, as JSON. The same definition should give the same bytes.
	// Ref.Name may be empty if it has generateName.
	Body     []byte
	Strategy Strategy
	// PatchTypes are tried in turn while the server refuses them.
	// The default is a strategic merge, then a plain one.
	PatchTypes []types.PatchType
	// Patch, if set, gives the patch for the Merge strategy in place of Body.
	// It must depend on nothing but Body and the live object.
	Patch func(live *Object) ([]byte, error)
	// MustExist leaves a missing object missing.
	MustExist bool
	// FieldManager and ForceConflicts are for ServerSideApply.
	FieldManager   string
	ForceConflicts bool
	// FieldValidation is Ignore, Warn or Strict.
	FieldValidation string
	// DryRun asks the server what would happen, for this write alone.
	DryRun bool
	// Warn, if set, hears the server's warnings in place of the session.
	Warn func(message string)
}

func (w *Write) digest() uint64 {
	sum := maphash.Comparable(seed, struct {
		body                uint64
		strategy            Strategy
		computed, force     bool
		manager, validation string
	}{maphash.Bytes(seed, w.Body), w.Strategy, w.Patch != nil, w.ForceConflicts, w.FieldManager, w.FieldValidation})
	for _, patchType := range w.PatchTypes {
		sum = digest(string(patchType), sum)
	}
	return sum
}

// maxAttempts bounds the retries when others write an object at the same time.
const maxAttempts = 8

// ensuring is one call of [Session.Ensure].
type ensuring struct {
	Write
	session *Session
	touch   *touch
	// sum is the write's digest.
	sum uint64
	// exact has the server refuse an update unless the object is still as it was read,
	// which makes Changed true to the letter and tells our own change from someone else's.
	exact bool
	// mends says that the write answers somebody else's change.
	mends bool
}

// Ensure creates the object or changes it to match, and sends nothing when
// that is known to change nothing. A created object is marked as the owner's.
func (s *Session) Ensure(ctx context.Context, w Write) (_ Change, err error) {
	defer s.journal.failure(&err)
	verb := "create"
	if w.MustExist {
		verb = "patch"
	}
	s.journal.request(verb, w.Ref, "", w.Body)
	if w.Strategy == Replace {
		s.journal.request("update", w.Ref, "", w.Body)
	}
	s.secrets.note(w.Resource, w.Body)
	e := &ensuring{Write: w, session: s}
	if w.Name == "" || !w.Allows("get") {
		return e.createUnread(ctx)
	}
	t := s.touches.of(w.Ref)
	e.touch, e.sum = t, w.digest()
	t.kept = true
	t.wrote += e.sum
	if t.deleted == "" {
		s.touches.care(t, asParent)
	}
	// After the run's own deletion, interest returns only with the new object.
	defer s.touches.care(t, asParent)

	creates := !w.MustExist && w.Strategy != ServerSideApply
	if s.options.New && creates && !e.dry() && !s.owner.Is(w.Ref) && !t.entry.state().known {
		t.entry.watch.awaitStart(ctx)
		// Any refusal may only mean that the object exists, which the long way finds out.
		if change, err := e.create(ctx); HTTPStatus(err) == 0 {
			return change, err
		}
	}
	live, err := s.look(ctx, t, w.Ref, creates)
	if apierrors.IsForbidden(err) && w.GroupKind().String() == "Project.project.openshift.io" && !w.MustExist {
		return e.requestProject(ctx)
	}
	for attempt := 1; err == nil; attempt++ {
		e.exact = attempt < maxAttempts
		var change Change
		change, err = e.attempt(ctx, live)
		if err == nil || !e.exact || !lostRace(err, change.Before) {
			return change, err
		}
		live, err = s.reread(ctx, t, w.Ref)
	}
	return Change{Ref: w.Ref}, err
}

func (e *ensuring) dry() bool { return e.session.dry(e.DryRun) }

func (e *ensuring) attempt(ctx context.Context, live *Object) (_ Change, err error) {
	switch {
	case live == nil:
	case e.DryRun || disowns(e.Body):
		e.session.tracker.Using(e.Ref)
	default:
		if live, err = e.session.tracker.Writing(ctx, e.Ref, live); err != nil {
			return Change{Ref: e.Ref}, err
		}
	}
	switch {
	case live != nil:
		return e.update(ctx, live)
	case e.MustExist:
		return Change{Ref: e.Ref}, nil
	}
	return e.create(ctx)
}

// lostRace reports whether err says that the object is no longer as live showed it.
func lostRace(err error, live *Object) bool {
	if apierrors.IsConflict(err) {
		return !apierrors.HasStatusCause(err, "FieldManagerConflict")
	}
	if live == nil {
		return apierrors.IsAlreadyExists(err)
	}
	return apierrors.IsNotFound(err)
}

func (w *Write) request(method string, body []byte) request {
	r := request{
		method: method, ref: w.Ref, body: body, dryRun: w.DryRun, warn: w.Warn,
		params: map[string]string{"fieldValidation": w.FieldValidation, "fieldManager": w.FieldManager},
	}
	if w.Strategy == ServerSideApply && w.Name != "" && w.Allows("patch") {
		r.method, r.patchType = http.MethodPatch, types.ApplyYAMLPatchType
		r.params["force"] = strconv.FormatBool(w.ForceConflicts)
		if w.FieldManager == "" {
			r.params["fieldManager"] = FieldManager
		}
	}
	return r
}

// setType names the kind as the server does: a role may use a short name or a removed version.
func (w *Write) setType(body map[string]any) {
	body["apiVersion"], body["kind"] = w.APIVersion, w.Kind
}

// creation returns the request that creates the object, once the tracker is ready for it.
func (e *ensuring) creation(ctx context.Context) (request, error) {
	s := e.session
	body, err := edited(e.Body, func(body map[string]any) error {
		e.setType(body)
		if s.owner == nil || !e.ownable() {
			return nil
		}
		if s.options.Policy.Mark {
			s.owner.mark(e.Ref, body)
		}
		if e.dry() || disowns(e.Body) {
			return nil
		}
		return s.tracker.Creating(ctx, e.Ref, metadataIn(body))
	})
	return e.request(http.MethodPost, body), err
}

func (e *ensuring) create(ctx context.Context) (Change, error) {
	r, err := e.creation(ctx)
	if err != nil {
		return Change{Ref: e.Ref}, err
	}
	change, err := e.session.send(ctx, e.touch, r, nil)
	if e.dry() {
		return change, err
	}
	e.session.tracker.Created(e.Ref, change.After, err)
	// A creation gets an owner reference whatever the definition says, so the same write may yet remove it.
	if err == nil && !disowns(e.Body) {
		e.touch.entry.addNoop(change.After, e.sum)
	}
	return change, err
}

// createUnread creates what cannot be read first: an object with generateName, or one of a kind that is never stored.
func (e *ensuring) createUnread(ctx context.Context) (Change, error) {
	s, change := e.session, Change{Ref: e.Ref}
	if e.MustExist && e.Name != "" {
		return change, nil
	}
	r, err := e.creation(ctx)
	if err != nil {
		return change, err
	}
	r = s.own(r)
	r.dryRun = e.dry()
	change.After, err = s.cluster.object(ctx, r)
	s.journal.sent(err)
	if e.Name != "" && HTTPStatus(err) == http.StatusConflict {
		r.warn(fmt.Sprintf("%s was left as it is: it cannot be read, and what it creates exists (HTTP 409)", e.Ref))
		return change, nil
	}
	if err == nil {
		change.Name, change.Changed = change.After.Name, true
	}
	if change.Changed && change.Name != "" && !e.DryRun {
		s.journal.change(change)
	}
	if r.dryRun || !e.ownable() {
		return change, err
	}
	s.tracker.Created(change.Ref, change.After, err)
	if err == nil && change.Name != "" {
		s.touches.generated = true
		s.noteListed(e.Resource, []*Object{change.After})
	}
	return change, err
}

// requestProject is for OpenShift, which forbids reading a project that does not exist yet.
func (e *ensuring) requestProject(ctx context.Context) (Change, error) {
	requests, err := e.session.Resolve(ctx, e.APIVersion, "ProjectRequest")
	if err != nil {
		return Change{Ref: e.Ref}, err
	}
	e.Ref = requests.Ref("", e.Name)
	return e.createUnread(ctx)
}

// update changes an object that exists.
func (e *ensuring) update(ctx context.Context, live *Object) (change Change, err error) {
	s, entry := e.session, e.touch.entry
	if entry.isNoop(live, e.sum, s.editedAt) {
		return Change{Ref: e.Ref, Before: live, After: live}, nil
	}
	e.mends = entry.takeDrift() || e.mends
	if e.Strategy == Merge {
		change, err = e.merge(ctx, live)
	} else {
		change, err = e.put(ctx, live)
	}
	if err != nil || e.dry() && change.Changed {
		return change, err
	}
	entry.addNoop(change.After, e.sum)
	if !e.dry() && (s.owner.lost(change) || disowns(e.Body)) {
		_, err = s.tracker.Disowned(ctx, e.Ref, change.After)
	}
	return change, err
}

// pin makes a write conditional on live's version, unless the role set its own condition.
func pin(body map[string]any, live *Object) {
	meta := metadataIn(body)
	if meta["resourceVersion"] == nil && live.ResourceVersion != "" {
		meta["resourceVersion"] = live.ResourceVersion
	}
}

func (e *ensuring) put(ctx context.Context, live *Object) (Change, error) {
	body, err := edited(e.Body, func(body map[string]any) error {
		e.setType(body)
		keepAnnotations(body, live, e.Strategy)
		if !disowns(e.Body) {
			e.session.owner.keepReferences(body, live)
		}
		if e.exact || e.Strategy == Replace {
			pin(body, live)
		}
		if e.signs(live) {
			e.sign(body, live)
		}
		return nil
	})
	if err != nil {
		return Change{Ref: e.Ref}, err
	}
	return e.session.send(ctx, e.touch, e.request(http.MethodPut, body), live)
}

var defaultPatchTypes = []types.PatchType{types.StrategicMergePatchType, types.MergePatchType}

func (e *ensuring) merge(ctx context.Context, live *Object) (change Change, err error) {
	patch := e.Body
	if e.Patch != nil {
		if patch, err = e.Patch(live); err != nil {
			return Change{Ref: e.Ref}, err
		}
	}
	patchTypes := e.PatchTypes
	if len(patchTypes) == 0 {
		patchTypes = defaultPatchTypes
	}
	kind := e.touch.entry.kind
	for i, patchType := range patchTypes {
		strategic, last := patchType == types.StrategicMergePatchType, i == len(patchTypes)-1
		if strategic && !last && kind.plainMerge.Load() {
			continue
		}
		var body []byte
		if body, err = e.patchBody(live, patch, patchType); err != nil {
			return Change{Ref: e.Ref}, err
		}
		if body == nil {
			return Change{Ref: e.Ref, Before: live, After: live}, nil
		}
		r := e.request(http.MethodPatch, body)
		r.patchType = patchType
		if change, err = e.session.send(ctx, e.touch, r, live); !refusedPatch(err) {
			break
		}
		if strategic && apierrors.IsUnsupportedMediaType(err) {
			kind.plainMerge.Store(true)
		}
	}
	return change, err
}

// patchBody returns the patch as it is sent, or nil if it surely changes nothing.
func (e *ensuring) patchBody(live *Object, patch []byte, patchType types.PatchType) (body []byte, err error) {
	if contains(e.Resource, live, patch, patchType) {
		return nil, nil
	}
	body = patch
	if patchType != types.JSONPatchType {
		body, err = edited(patch, func(body map[string]any) error {
			e.setType(body)
			if e.exact {
				pin(body, live)
			}
			spareMarks(body, live, e.signs(live))
			return nil
		})
	}
	switch {
	case err != nil || changesNothing(e.Resource, live, body, patchType):
		return nil, err
	case patchType == types.JSONPatchType || !e.signs(live):
		return body, nil
	}
	return edited(body, func(body map[string]any) error {
		e.sign(body, live)
		return nil
	})
}

// refusedPatch reports whether another type of patch might pass. A strategic
// merge is invalid when, say, a volume changes its source, and a plain one is not.
func refusedPatch(err error) bool {
	return apierrors.IsUnsupportedMediaType(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsInternalError(err)
}
