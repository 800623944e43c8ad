// Package shard divides resources between processes, with nothing but Leases.
//
// A resource's name puts it in one of a fixed number of buckets, and each
// bucket has a Lease. Shard I of N stands for election in the buckets whose
// number is I modulo N, and runs a resource only while it holds the Lease. The
// buckets do not depend on N, so when N changes, a new shard waits for the old
// one to let go; and a second process with the same I is a standby.
package shard

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Buckets is the number of Leases, and so the most shards. It and the hash in
// [Shard.Bucket] can never change: two versions must agree during a rollout.
const Buckets = 32

// Options say which shard a process is.
type Options struct {
	// Index is from 0 to Count-1.
	Index, Count int
	// Namespace holds the Leases, and Name begins their names.
	Namespace, Name string
	// Labels are put on the Leases that the shard holds.
	Labels map[string]string
	// LeaseDuration and RenewDeadline are as in leader election.
	LeaseDuration, RenewDeadline time.Duration
}

// Parse reads I/N. I counts from 0, and N/N is 0/N, so counting from 1 works too.
func Parse(text string) (index, count int, err error) {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(left)
	count, countErr := strconv.Atoi(right)
	if indexErr != nil || countErr != nil || count < 1 || count > Buckets || index < 0 || index > count {
		return 0, 0, fmt.Errorf("%q is not I/N with N from 1 to %d and I from 0 to N-1", text, Buckets)
	}
	return index % count, count, nil
}

// LeaseName names a bucket's Lease.
func LeaseName(name string, bucket int) string { return fmt.Sprintf("%s-bucket-%02d", name, bucket) }

// ErrLost is why a run is cancelled when its bucket's Lease could not be renewed.
var ErrLost = errors.New("the shard lost its lease")

// Shard is one process's share. A nil Shard serves and holds everything.
type Shard struct {
	// leases is nil for other shards' buckets.
	leases [Buckets]*lease
}

// New sends no request. gained is called each time a bucket's Lease is won.
func New(config *rest.Config, options Options, log logr.Logger, gained func(bucket int)) (*Shard, error) {
	if options.RenewDeadline <= 0 || options.LeaseDuration <= options.RenewDeadline {
		return nil, errors.New("the lease duration must be longer than the renew deadline")
	}
	client, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	s := &Shard{}
	for bucket := options.Index; bucket < Buckets; bucket += options.Count {
		meta := metav1.ObjectMeta{Namespace: options.Namespace, Name: LeaseName(options.Name, bucket)}
		s.leases[bucket] = &lease{
			Interface: &resourcelock.LeaseLock{
				LeaseMeta: meta, Client: client, LockConfig: identity, Labels: options.Labels,
			},
			options: options, log: log, gained: func() { gained(bucket) },
		}
	}
	return s, nil
}

// Start stands for election until stop is called, which gives the Leases up.
func (s *Shard) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var electing sync.WaitGroup
	for _, l := range s.leases {
		if l != nil {
			electing.Go(func() { l.run(ctx) })
		}
	}
	return func() {
		cancel()
		electing.Wait()
	}
}

// Bucket returns a resource's bucket.
func (*Shard) Bucket(key types.NamespacedName) int {
	return int(crc32.ChecksumIEEE([]byte(key.String())) % Buckets)
}

// Serves reports whether the resource is in one of the shard's buckets, held or not.
func (s *Shard) Serves(key types.NamespacedName) bool {
	return s == nil || s.leases[s.Bucket(key)] != nil
}

// Holds reports whether the resource's Lease is surely held at this moment.
func (s *Shard) Holds(key types.NamespacedName) bool {
	return s == nil || s.Serves(key) && s.leases[s.Bucket(key)].current() != nil
}

// Hold reports whether the resource may run now. Until release is called,
// losing the Lease calls cancel with [ErrLost].
func (s *Shard) Hold(key types.NamespacedName, cancel context.CancelCauseFunc) (release func() bool, held bool) {
	if s == nil {
		return func() bool { return true }, true
	}
	term := s.leases[s.Bucket(key)].current()
	if term == nil {
		return nil, false
	}
	return context.AfterFunc(term, func() { cancel(ErrLost) }), true
}
