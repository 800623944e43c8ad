package kube

import (
	"context"
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Evict is [Session.Delete] for a Pod, which the server refuses if that would break a PodDisruptionBudget.
func (s *Session) Evict(ctx context.Context, ref Ref, options metav1.DeleteOptions) (_ Change, err error) {
	defer s.journal.failure(&err)
	s.journal.request("create", ref, "eviction", nil)
	t := s.touches.of(ref)
	live, err := s.look(ctx, t, ref, true)
	if err != nil || live == nil {
		return Change{Ref: ref}, err
	}
	change := Change{Ref: ref, Before: live}
	if s.dry(len(options.DryRun) > 0) {
		return s.remove(ctx, t, change, options)
	}
	body, err := json.Marshal(map[string]any{
		"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options,
		"metadata": metav1.ObjectMeta{Name: ref.Name, Namespace: ref.Namespace},
	})
	if err != nil {
		return change, err
	}
	_, err = s.cluster.do(ctx, s.own(request{method: http.MethodPost, ref: ref, subresource: "eviction", body: body}))
	t.entry.distrust()
	s.journal.sent(err)
	if apierrors.IsNotFound(err) {
		return Change{Ref: ref}, nil
	}
	if err != nil {
		return change, err
	}
	change.Changed = true
	s.journal.change(change)
	return change, nil
}
