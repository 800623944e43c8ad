package operator

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	k8srecord "k8s.io/client-go/tools/record"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// Events are a courtesy. When a whole fleet changes at once they must not
// double the server's load, so those of each type above this rate are dropped.
const (
	eventsPerSecond = 5
	eventBurst      = 100
	maxEventBytes   = 1000
)

// rememberedEvents is how many recent Events client-go keeps, to count a repeat in place of making another.
// Its own 4,096 take 6 MiB, and where resources come and go they fill so slowly that it looks like a leak.
const rememberedEvents = 512

type events struct {
	recorder k8srecord.EventRecorder
	limits   map[string]*rate.Limiter
}

func newEvents(ctx context.Context, config *rest.Config, log logr.Logger) (*events, error) {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := k8srecord.NewBroadcaster(k8srecord.WithContext(logr.NewContext(ctx, log)),
		k8srecord.WithCorrelatorOptions(k8srecord.CorrelatorOptions{LRUCacheSize: rememberedEvents}))
	sink := &corev1client.EventSinkImpl{Interface: client.Events("")}
	broadcaster.StartRecordingToSink(&eventSink{EventSink: sink, log: log})
	return &events{
		recorder: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: kube.FieldManager}),
		limits: map[string]*rate.Limiter{
			corev1.EventTypeNormal:  rate.NewLimiter(eventsPerSecond, eventBurst),
			corev1.EventTypeWarning: rate.NewLimiter(eventsPerSecond, eventBurst),
		},
	}, nil
}

func (e *events) record(about *kube.Owner, eventType, reason, message string) {
	if e.limits[eventType].Allow() {
		reference := &corev1.ObjectReference{
			APIVersion: about.APIVersion, Kind: about.Kind, Namespace: about.Namespace,
			Name: about.Name, UID: about.UID,
		}
		e.recorder.Event(reference, eventType, reason, record.Clip(message, maxEventBytes))
	}
}

// warnEvery is how often an unchanged failure is recorded again. It is the rate
// that client-go allows one object once a burst of 25 is spent.
const warnEvery = 5 * time.Minute

// warned is a resource's last Warning. Retries that fail alike must not use up the Events of the next failure.
type warned struct {
	message string
	at      time.Time
}

// isDue takes each run's warning, or "" if it has none.
func (w *warned) isDue(message string) bool {
	if message == w.message && (message == "" || time.Since(w.at) < warnEvery) {
		return false
	}
	w.message, w.at = message, time.Now()
	return message != ""
}

// eventSink says once, not for each Event, that RBAC written for ansible-operator does not allow them.
type eventSink struct {
	k8srecord.EventSink
	log  logr.Logger
	said sync.Once
}

func (s *eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	created, err := s.EventSink.Create(event)
	return s.forgive(event, created, err)
}

func (s *eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	patched, err := s.EventSink.Patch(event, patch)
	return s.forgive(event, patched, err)
}

func (s *eventSink) forgive(sent, stored *corev1.Event, err error) (*corev1.Event, error) {
	if !apierrors.IsForbidden(err) {
		return stored, err
	}
	if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		s.said.Do(func() {
			s.log.Info("no Events are recorded until RBAC allows create and patch of events: " + err.Error())
		})
	}
	return sent, nil
}
