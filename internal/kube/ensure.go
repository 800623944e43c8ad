package kube

import (
	"context"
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

// ensureAttempts bounds the retries when others write the object at the same time.
const ensureAttempts = 8

// Ensure creates the object or changes it to match, and sends nothing when
// that is known to change nothing. A created object is marked as the owner's.
func (s *Session) Ensure(ctx context.Context, w Write) (Change, error) {
	s.noteWrite(&w)
	s.noteSecret(w.Resource, w.Body)
	if w.Name == "" {
		return s.createGenerated(ctx, &w)
	}
	t := s.touch(w.Ref)
	t.kept = true
	if t.deleted == "" {
		s.care(t, w.Ref, asParent)
	}
	// After the run's own deletion, interest returns only with the new object.
	defer s.care(t, w.Ref, asParent)
	write := w.digest()
	t.wrote += write

	if s.options.New && !w.MustExist && w.Strategy != ServerSideApply && !s.dry(w.DryRun) && !s.owner.is(w.Ref) && t.entry.unseen() {
		t.entry.watch.awaitStart(ctx)
		// Any refusal may only mean that the object exists, which the long way finds out.
		if change, err := s.create(ctx, t, &w, write); HTTPStatus(err) == 0 {
			return change, err
		}
	}
	live, err := s.look(ctx, t, w.Ref, !w.MustExist && w.Strategy != ServerSideApply)
	for attempt := 1; err == nil; attempt++ {
		var change Change
		switch {
		case live != nil:
			change, err = s.update(ctx, t, &w, write, live, attempt < ensureAttempts)
		case w.MustExist:
			return Change{Ref: w.Ref}, nil
		default:
			change, err = s.create(ctx, t, &w, write)
		}
		if attempt == ensureAttempts || !lostRace(err, live) {
			return change, err
		}
		live, err = s.reread(ctx, t, w.Ref)
	}
	return Change{Ref: w.Ref}, err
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
		method: method, ref: w.Ref, body: body, dryRun: w.DryRun,
		params: map[string]string{"fieldValidation": w.FieldValidation, "fieldManager": w.FieldManager},
	}
	if w.Strategy == ServerSideApply && w.Name != "" {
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

// creation returns the request that creates the object, once the inventory is ready for it.
func (s *Session) creation(ctx context.Context, w *Write) (request, error) {
	var prune string
	body, err := edited(w.Body, func(body map[string]any) error {
		w.setType(body)
		s.markNew(w.Ref, body)
		annotations, _ := metadataIn(body)["annotations"].(map[string]any)
		prune, _ = annotations[PruneAnnotation].(string)
		return nil
	})
	if err == nil && !s.dry(w.DryRun) {
		err = s.expect(ctx, w.Ref, prune)
	}
	return w.request(http.MethodPost, body), err
}

func (s *Session) create(ctx context.Context, t *touch, w *Write, write uint64) (Change, error) {
	r, err := s.creation(ctx, w)
	if err != nil {
		return Change{Ref: w.Ref}, err
	}
	change, err := s.send(ctx, t, r, nil, w.Warn)
	if !s.dry(w.DryRun) {
		s.created(change, err)
		// A creation gets an owner reference whatever the definition says, so the same write may yet remove it.
		if err == nil && !disowns(w.Body) {
			t.entry.addNoop(change.After, write)
		}
	}
	return change, err
}

func (s *Session) createGenerated(ctx context.Context, w *Write) (Change, error) {
	change := Change{Ref: w.Ref}
	r, err := s.creation(ctx, w)
	if err != nil {
		return change, err
	}
	r.dryRun = s.dry(w.DryRun)
	if change.After, err = s.cluster.object(ctx, r, s.warner(w.Warn)); err == nil {
		change.Name, change.Changed = change.After.Name, true
		if change.Name != "" && !w.DryRun {
			s.changes = append(s.changes, change)
		}
	}
	if !r.dryRun {
		s.created(change, err)
		if err == nil && change.Name != "" {
			s.generated = true
			s.noteListed(w.Resource, []*Object{change.After})
		}
	}
	return change, err
}

// update changes an object that exists. If exact, the server refuses the write
// unless the object is still live, which makes Changed true to the letter and
// tells our own change from someone else's.
func (s *Session) update(ctx context.Context, t *touch, w *Write, write uint64, live *Object, exact bool) (change Change, err error) {
	if !s.dry(w.DryRun) {
		if live, err = s.claim(ctx, t, w.Ref, live); err != nil {
			return Change{Ref: w.Ref}, err
		}
	}
	if t.entry.isNoop(live, write) {
		return Change{Ref: w.Ref, Before: live, After: live}, nil
	}
	if w.Strategy == Merge {
		change, err = s.merge(ctx, t, w, live, exact)
	} else {
		change, err = s.put(ctx, t, w, live, exact)
	}
	if err == nil && (!s.dry(w.DryRun) || !change.Changed) {
		t.entry.addNoop(change.After, write)
	}
	if err == nil && len(change.After.marks.owners) < len(live.marks.owners) && !s.dry(w.DryRun) {
		// The inventory notes that the role has taken the owner reference off.
		_, err = s.claim(ctx, t, w.Ref, change.After)
	}
	return change, err
}

// pin makes a write conditional on live's version, unless the role set its own condition.
func pin(body map[string]any, live *Object) {
	if meta := metadataIn(body); meta["resourceVersion"] == nil && live.ResourceVersion != "" {
		meta["resourceVersion"] = live.ResourceVersion
	}
}

func (s *Session) put(ctx context.Context, t *touch, w *Write, live *Object, exact bool) (Change, error) {
	body, err := edited(w.Body, func(body map[string]any) error {
		liveFields, err := live.Map()
		if err != nil {
			return err
		}
		w.setType(body)
		s.keepMarks(body, liveFields, w.Strategy)
		if exact || w.Strategy == Replace {
			pin(body, live)
		}
		return nil
	})
	if err != nil {
		return Change{Ref: w.Ref}, err
	}
	return s.send(ctx, t, w.request(http.MethodPut, body), live, w.Warn)
}

var defaultPatchTypes = []types.PatchType{types.StrategicMergePatchType, types.MergePatchType}

func (s *Session) merge(ctx context.Context, t *touch, w *Write, live *Object, exact bool) (change Change, err error) {
	patch := w.Body
	if w.Patch != nil {
		if patch, err = w.Patch(live); err != nil {
			return Change{Ref: w.Ref}, err
		}
	}
	patchTypes := w.PatchTypes
	if len(patchTypes) == 0 {
		patchTypes = defaultPatchTypes
	}
	for i, patchType := range patchTypes {
		strategic, last := patchType == types.StrategicMergePatchType, i == len(patchTypes)-1
		if strategic && !last && t.entry.kind.plainMerge.Load() {
			continue
		}
		r := w.request(http.MethodPatch, patch)
		if r.patchType = patchType; patchType != types.JSONPatchType {
			r.body, err = edited(patch, func(body map[string]any) error {
				if w.setType(body); exact {
					pin(body, live)
				}
				return spareMarks(body, live)
			})
			if err != nil {
				return Change{Ref: w.Ref}, err
			}
		}
		if changesNothing(w.Resource, live, r.body, patchType) {
			return Change{Ref: w.Ref, Before: live, After: live}, nil
		}
		if change, err = s.send(ctx, t, r, live, w.Warn); !refusedPatch(err) {
			break
		}
		if strategic && apierrors.IsUnsupportedMediaType(err) {
			t.entry.kind.plainMerge.Store(true)
		}
	}
	return change, err
}

// refusedPatch reports whether another type of patch might pass. A strategic
// merge is invalid when, say, a volume changes its source, and a plain one is not.
func refusedPatch(err error) bool {
	return apierrors.IsUnsupportedMediaType(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}
