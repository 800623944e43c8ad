package shard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/operator/shard"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newShard(t *testing.T, config *rest.Config, namespace string, index, count int) *shard.Shard {
	t.Helper()
	s, err := shard.New(config, shard.Options{
		Index: index, Count: count, Namespace: namespace, Name: "test",
		LeaseDuration: time.Hour, RenewDeadline: 3 * time.Second,
	}, logr.Discard(), func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Two versions must agree during a rollout. The figures are zlib.crc32 of namespace/name, modulo 32.
func TestBucketsNeverChange(t *testing.T) {
	for key, want := range map[types.NamespacedName]int{
		{Namespace: "default", Name: "a"}:   18,
		{Namespace: "shop", Name: "orders"}: 7,
		{Namespace: "", Name: "cluster"}:    25,
	} {
		if got := (*shard.Shard)(nil).Bucket(key); got != want {
			t.Errorf("%s is in bucket %d, want %d", key, got, want)
		}
	}
	if got := shard.LeaseName("op", 3); got != "op-bucket-03" {
		t.Errorf("the Lease is named %s", got)
	}
}

func TestEachResourceHasOneShard(t *testing.T) {
	for count := 1; count <= shard.Buckets; count++ {
		served := make([]int, 200)
		for index := range count {
			s := newShard(t, &rest.Config{Host: "127.0.0.1:1"}, "default", index, count)
			for i := range served {
				key := types.NamespacedName{Name: fmt.Sprint(i)}
				if s.Serves(key) {
					served[i]++
				}
				if s.Holds(key) {
					t.Fatalf("%s is held before any election", key)
				}
			}
		}
		for i, shards := range served {
			if shards != 1 {
				t.Fatalf("%d of %d shards serve resource %d", shards, count, i)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"0/1": "0 1", "2/3": "2 3", "3/3": "0 3", "4/3": "", "-1/3": "", "0/0": "", "0/33": "", "1": "", "a/b": "",
	} {
		index, count, err := shard.Parse(text)
		if got := fmt.Sprint(index, count); (err == nil) != (want != "") || err == nil && got != want {
			t.Errorf("%s gives %s and %v, want %q", text, got, err, want)
		}
	}
}

func TestALeaseIsHandedOverAndLost(t *testing.T) {
	access := testenv.Cluster(t)
	namespace, proxy := access.Namespace(t), testenv.NewProxy(t, access.Config)
	key := types.NamespacedName{Name: "a"}
	bucket := (*shard.Shard)(nil).Bucket(key)
	first := newShard(t, access.Config, namespace, bucket, shard.Buckets)
	second := newShard(t, proxy.Config, namespace, bucket, shard.Buckets)
	var run context.Context
	awaitHold := func(s *shard.Shard) {
		var cancel context.CancelCauseFunc
		run, cancel = context.WithCancelCause(t.Context())
		testenv.Eventually(t, func() error {
			if _, held := s.Hold(key, cancel); !held {
				return errors.New("the Lease is not held")
			}
			return nil
		})
	}
	stopFirst := first.Start(t.Context())
	awaitHold(first)
	defer second.Start(t.Context())()
	asked := 0
	testenv.Eventually(t, func() error {
		if asked += len(proxy.Take()); asked < 2 {
			return errors.New("the standby has not stood for election twice")
		}
		return nil
	})
	if second.Holds(key) {
		t.Fatal("a standby holds a Lease that was never given up")
	}

	// The Lease would last an hour, so only its release lets the standby in.
	stopFirst()
	awaitHold(second)
	if first.Holds(key) {
		t.Error("a shard that has stopped still holds its Lease")
	}

	proxy.Intercept(func(w http.ResponseWriter, _ *http.Request,
		_ http.Handler) {
		w.WriteHeader(http.StatusBadGateway)
	})
	<-run.Done()
	if !errors.Is(context.Cause(run), shard.ErrLost) || second.Holds(key) {
		t.Errorf("the run ended with %v, and the Lease is held: %t", context.Cause(run), second.Holds(key))
	}
}
