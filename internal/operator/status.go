package operator

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// The first three conditions, with their reasons and messages, are ansible-operator's.
const (
	conditionRunning    = "Running"
	conditionSuccessful = "Successful"
	conditionFailure    = "Failure"
	conditionReady      = "Ready"

	reasonFailed    = "Failed"
	reasonImmutable = "ImmutableFieldChanged"

	// Ready's reasons are not ones that a role would pick: a Ready with any other is the role's, and is left alone.
	reasonRunInProgress = "RunInProgress"
	reasonRunSucceeded  = "RunSucceeded"
	reasonRunFailed     = "RunFailed"

	messageRunning = "Running reconciliation"
	maxMessage     = 4000

	// slowRun is how long a first run may take before it says that it is running.
	slowRun = time.Second
)

// condition is one that the operator wants.
type condition struct {
	kind, status, reason, message string
	// result says that it carries ansibleResult.
	result bool
	// ifPresent leaves it out where the resource has none of its type.
	ifPresent bool
}

var (
	running = []condition{
		{kind: conditionRunning, status: "True", reason: "Running", message: messageRunning},
		{kind: conditionSuccessful, status: "False", reason: "Running", message: messageRunning, ifPresent: true},
		{kind: conditionReady, status: "False", reason: reasonRunInProgress, message: messageRunning},
	}
	succeeded = []condition{
		{kind: conditionRunning, status: "True", reason: "Successful", message: "Awaiting next reconciliation", result: true},
		{kind: conditionSuccessful, status: "True", reason: "Successful", message: "Last reconciliation succeeded"},
		{kind: conditionFailure, status: "False"},
		{kind: conditionReady, status: "True", reason: reasonRunSucceeded, message: "Last reconciliation succeeded"},
	}
)

func (f *failure) conditions() []condition {
	ready := reasonRunFailed
	if f.reason != reasonFailed {
		ready = f.reason
	}
	return []condition{
		{kind: conditionRunning, status: "False", reason: "Running", message: messageRunning},
		{kind: conditionSuccessful, status: "False"},
		{kind: conditionFailure, status: "True", reason: f.reason, message: f.message, result: true},
		{kind: conditionReady, status: "False", reason: ready, message: f.message},
	}
}

// reported is the last result that was put in status. It spares a run that
// changed nothing the decoding, and a schema that prunes conditions the endless rewriting.
type reported struct {
	resourceVersion string
	generation      int64
	failure         failure
	// plain is set once the schema has refused what ansible-operator does not write.
	plain bool
}

// storedStatus is the part of status that the operator reads.
type storedStatus struct {
	Conditions         []map[string]any `json:"conditions"`
	ObservedGeneration any              `json:"observedGeneration"`
}

func statusOf(object *kube.Object) storedStatus {
	var fields struct {
		Status storedStatus `json:"status"`
	}
	_ = kjson.Unmarshal(object.JSON, &fields) // A status of another shape reads as having no conditions.
	return fields.Status
}

func (s storedStatus) find(kind string) int {
	return slices.IndexFunc(s.Conditions, func(c map[string]any) bool { return c["type"] == kind })
}

// ranGeneration is the generation that status last reported on, or 0 if it does not say.
func (s storedStatus) ranGeneration() int64 {
	if i := s.find(conditionSuccessful); i >= 0 {
		generation, _ := s.Conditions[i]["observedGeneration"].(int64)
		return generation
	}
	return 0
}

// neverRun reports whether no operator can have run the resource yet.
// A schema may prune all of status, so that only counts for a young one.
func neverRun(object *kube.Object, meta *kube.Metadata) bool {
	return meta.Generation == 1 && time.Since(meta.CreationTimestamp.Time) < 10*time.Minute &&
		meta.Annotations[kube.InventoryAnnotation] == "" && len(statusOf(object).Conditions) == 0
}

// startPriority puts a resource that was made, edited or deleted while the operator was away ahead of the rest.
func startPriority(watch *runner.Watch, r *resource) int {
	object, meta := r.Current()
	if meta.DeletionTimestamp != nil {
		return priorityBacklog
	}
	if watch.ManageStatus {
		status := statusOf(object)
		if ran := status.ranGeneration(); status.find(conditionSuccessful) < 0 || ran != 0 && ran != meta.Generation {
			return priorityBacklog
		}
	}
	return priorityRoutine
}

// reportRunning withdraws Successful before a new generation runs. A first run
// says that it is running only if it is slow or reads its own resource, where
// roles count on finding a status. Any other run says nothing.
func (p *pass) reportRunning(ctx context.Context) (stop func(), err error) {
	stop = func() {}
	if !p.watch.ManageStatus || p.generation == p.meta.Generation && p.generation != 0 {
		return stop, nil
	}
	status := statusOf(p.object)
	if status.find(conditionSuccessful) >= 0 {
		if ran := max(status.ranGeneration(), p.generation); ran != 0 && ran != p.meta.Generation && p.HasSubresource("status") {
			err = p.setConditions(ctx, running, nil, false)
		}
		return stop, err
	}
	var once sync.Once
	p.sayRunning = func() {
		// The write at the run's end reports any trouble.
		once.Do(func() { _ = p.setConditions(ctx, running, nil, false) })
	}
	timer := time.AfterFunc(slowRun, p.sayRunning)
	return func() {
		timer.Stop()
		once.Do(func() {})
	}, nil
}

// reportResult writes status, unless it already says the same of a run that changed nothing.
func (p *pass) reportResult(ctx context.Context, changed bool) error {
	if !p.watch.ManageStatus {
		return nil
	}
	object, _ := p.Current()
	now := reported{resourceVersion: object.ResourceVersion, generation: p.meta.Generation, plain: p.reported.plain}
	conditions := succeeded
	if p.failure != nil {
		now.failure, conditions = *p.failure, p.failure.conditions()
	}
	if now == p.reported && !changed {
		return nil
	}
	if err := p.setConditions(ctx, conditions, p.ansibleResult(), changed); err != nil {
		return err
	}
	object, _ = p.Current()
	now.resourceVersion, now.plain = object.ResourceVersion, p.reported.plain
	p.reported = now
	return nil
}

func (p *pass) ansibleResult() map[string]any {
	if p.outcome == nil {
		return nil
	}
	recap := p.outcome.Result.Recap
	return map[string]any{
		"ok": recap.OK, "changed": recap.Changed, "skipped": recap.Skipped, "failures": recap.Failed,
		"completion": time.Now().UTC().Format("2006-01-02T15:04:05.999999-07:00"),
	}
}

// setConditions keeps the rest of status. ansibleResult is renewed only with its condition, or if renew is set.
func (p *pass) setConditions(ctx context.Context, wanted []condition, result map[string]any, renew bool) error {
	subresource := ""
	if p.HasSubresource("status") {
		subresource = "status"
	}
	write := func() error {
		return p.Edit(ctx, subresource, func(object *kube.Object, meta *kube.Metadata) (map[string]any, error) {
			if wanted[0] == succeeded[0] && p.overtaken(object, meta) {
				return nil, nil
			}
			return p.statusPatch(statusOf(object), wanted, result, renew), nil
		})
	}
	err := write()
	if apierrors.IsInvalid(err) && !p.reported.plain {
		p.reported.plain = true
		if err = write(); err != nil {
			p.reported.plain = false
		}
	}
	if err != nil {
		// Not wrapped, as a 404 here may only mean that the subresource is no longer served.
		return errors.New("write status: " + err.Error())
	}
	return nil
}

// overtaken reports whether somebody made a new generation during the run. To
// say Successful then would make that one look as if it had run.
func (p *pass) overtaken(object *kube.Object, meta *kube.Metadata) bool {
	if meta.Generation == p.meta.Generation {
		return false
	}
	subject, _ := p.subjectAfterOwnEdits()
	return subjectOf(p.watch, p.Resource, object, meta) != subject
}

func (p *pass) statusPatch(stored storedStatus, wanted []condition, result map[string]any, renew bool) map[string]any {
	// Without the subresource every write of status raises the generation, so none can name it.
	generations := p.HasSubresource("status") && p.meta.Generation != 0 && !p.reported.plain
	conditions, differs := slices.Clone(stored.Conditions), false
	for _, c := range wanted {
		i := stored.find(c.kind)
		var old map[string]any
		if i >= 0 {
			old = stored.Conditions[i]
		}
		if c.ifPresent && i < 0 || c.kind == conditionReady && (p.reported.plain || isRoles(old)) {
			continue
		}
		fields := c.fields(old, result, renew)
		if generations {
			fields["observedGeneration"] = p.meta.Generation
		}
		if differs = differs || !reflect.DeepEqual(fields, old); i >= 0 {
			conditions[i] = fields
		} else {
			conditions = append(conditions, fields)
		}
	}
	status := map[string]any{"conditions": conditions}
	// One that is no number is the role's, whose templates give text.
	observed, isNumber := stored.ObservedGeneration.(int64)
	if generations && wanted[0] == succeeded[0] && (isNumber || stored.ObservedGeneration == nil) && observed != p.meta.Generation {
		status["observedGeneration"] = p.meta.Generation
		// A schema that prunes the field must not cause a write after each restart.
		differs = differs || isNumber
	}
	if !differs {
		return nil
	}
	return map[string]any{"status": status}
}

func isRoles(ready map[string]any) bool {
	reason, _ := ready["reason"].(string)
	return ready != nil && !slices.Contains([]string{reasonRunInProgress, reasonRunSucceeded, reasonRunFailed, reasonImmutable}, reason)
}

// fields returns the condition as it is stored, keeping from old what has not changed.
func (c condition) fields(old, result map[string]any, renew bool) map[string]any {
	fields := map[string]any{"type": c.kind, "status": c.status, "reason": c.reason, "message": c.message}
	same := old["status"] == c.status
	if fields["lastTransitionTime"] = old["lastTransitionTime"]; !same || old["lastTransitionTime"] == nil {
		fields["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	}
	switch same = same && old["reason"] == c.reason && old["message"] == c.message; {
	case !c.result:
	case result != nil && (renew || !same):
		fields["ansibleResult"] = result
	case old["ansibleResult"] != nil:
		fields["ansibleResult"] = old["ansibleResult"]
	}
	return fields
}
