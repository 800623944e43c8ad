package rabbitmq_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExampleDeletion(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*tenant){
		"stream": streamWaits, "policy chosen while pending": policyChosenWhilePending, "Retain while unbound": retainWhileUnbound,
		"publish while unbound": publishWhileUnbound, "no answer is not done": noAnswerIsNotDone, "terminating namespace": terminatingNamespace,
	}
	for _, kind := range []string{"classic", "quorum"} {
		tests[kind+" just published to"] = func(n *tenant) { waitsForMessage(n, kind) }
		tests[kind+" killed after every write"] = func(n *tenant) { killedAfterEveryWrite(n, kind) }
	}
	together(t, each(tests))
}

// counted waits until the broker's statistics say that the queue is empty, which they go on saying for a while.
func (n *tenant) counted(queue string) {
	n.eventually(func() error {
		return lacks(string(n.do("GET", "queues/V/"+queue, "")), `"consumers":0`, `"messages":0`)
	})
}

func waitsForMessage(n *tenant, kind string) {
	n.queue("q", "type: "+kind)
	n.counted("q")
	n.publish("shop", "new", "precious")
	n.delete("q")
	n.says("q", "ready messages: 1", "Retain or Delete")
	n.must(n.boundAs("q", "shop:new"))

	// There is no consumer and no ready message now, so the broker's own guards would let the queue go.
	message := n.take("q", "precious")
	n.says("q", "unacknowledged: 1")
	if message.Redelivered {
		n.Error("the operator has peeked at the message")
	}
	n.must(message.Ack(false))
	n.gone("q")
	n.wantExists("queues/V/q", false)
}

func streamWaits(n *tenant) {
	n.queue("full", "type: stream, routingKey: full")
	n.queue("empty", "type: stream")
	n.counted("full")
	n.publish("shop", "full", "precious")
	n.delete("full")
	n.delete("empty")
	n.says("full", "reading a stream does not empty it")
	n.gone("empty")
	n.wantExists("queues/V/empty", false)
	n.must(n.boundAs("full", "shop:full"))
}

func policyChosenWhilePending(n *tenant) {
	for _, policy := range []string{"Retain", "Delete"} {
		name := strings.ToLower(policy)
		n.queue(name, "routingKey: "+name)
		n.publish("shop", name, "hello")
		n.delete(name)
		n.says(name, "not empty")
		n.edit(name, "deletionPolicy: "+policy)
		n.gone(name)
	}
	n.wantExists("queues/V/delete", false)
	n.must(n.boundAs("retain", "shop:retain"))
	n.consume("retain", "hello")
}

// deleteAndOnUnbind deletes an empty quorum queue's resource, and acts before the operator learns that it has unbound the queue.
func (n *tenant) deleteAndOnUnbind(act func()) {
	n.queue("q", "type: quorum")
	unbound, proceed := make(chan struct{}), make(chan struct{})
	defer close(proceed)
	var once sync.Once
	n.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if next.ServeHTTP(w, r); r.Method == http.MethodDelete {
			once.Do(func() {
				close(unbound)
				<-proceed
			})
		}
	})
	n.delete("q")
	n.eventually(func() error {
		select {
		case <-unbound:
			return n.boundAs("q")
		default:
			return errors.New("the queue was not unbound")
		}
	})
	act()
}

func retainWhileUnbound(n *tenant) {
	n.deleteAndOnUnbind(func() { n.edit("q", "deletionPolicy: Retain") })
	n.gone("q")
	n.must(n.boundAs("q", "shop:new"))
}

func publishWhileUnbound(n *tenant) {
	n.deleteAndOnUnbind(func() { n.publish("", "q", "direct") })
	n.says("q", "not empty")
	n.must(n.boundAs("q", "shop:new"))
	n.consume("q", "direct")
}

func noAnswerIsNotDone(n *tenant) {
	n.queue("q", "deletionPolicy: Delete")
	n.queue("retained", "deletionPolicy: Retain")
	n.queue("lost", "")
	n.editSecret("password: mistaken")
	n.says("lost", "401")
	n.do("DELETE", "queues/V/lost", "")
	for _, name := range []string{"q", "retained", "lost"} {
		n.delete(name)
	}
	n.gone("retained")
	n.says("q", "401")
	n.says("lost", "401")

	n.front.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	n.editSecret("password: " + password)
	n.says("q", "404")
	n.must(n.in(secrets).Delete(n.Context(), "login", metav1.DeleteOptions{}))
	n.says("q", "the Secret login does not exist")

	n.front.Intercept(nil)
	n.createSecret()
	n.gone("q")
	n.gone("lost")
	n.wantExists("queues/V/q", false)
	n.wantExists("queues/V/retained", true)
}

func terminatingNamespace(n *tenant) {
	n.queue("q", "")
	n.publish("shop", "new", "precious")
	n.must(n.client.Resource(namespaces).Delete(n.Context(), n.ns, metav1.DeleteOptions{}))
	n.gone("q")
	n.consume("q", "precious")
	n.eventually(func() error {
		record := []string{"The queue q remains", "the namespace " + n.ns}
		return errors.Join(lacks(n.dump(events, "default"), record...), lacks(n.log(), record...))
	})
}

// killedAfterEveryWrite kills the operator whenever the broker or the cluster has
// taken a write, before it hears so. Reads change nothing, so that is every state it can leave behind.
func killedAfterEveryWrite(n *tenant, kind string) {
	var kills atomic.Int32
	var mustRoute atomic.Bool
	kill := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/events") {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		n.crash(func() {
			if kills.Add(1); mustRoute.Load() && len(n.bindings("q")) == 0 {
				n.Errorf("%s %s left the queue without a binding", r.Method, r.URL.Path)
			}
		})
	}
	n.front.Intercept(kill)
	n.api.Intercept(kill)

	n.queue("q", "type: "+kind)
	mustRoute.Store(true)
	n.publish("shop", "new", "first")
	// The second edit comes while the first is half done.
	n.edit("q", "routingKey: passing")
	n.eventually(func() error {
		if len(n.bindings("q")) == 1 && n.bindings("q")[0].Key == "new" {
			return errors.New("the new key is not bound")
		}
		return nil
	})
	n.edit("q", "exchange: other, routingKey: last")
	n.ready("q")
	n.must(n.boundAs("q", "other:last"))
	mustRoute.Store(false)

	n.publish("other", "last", "second")
	n.delete("q")
	n.says("q", "not empty")
	n.consume("q", "first", "second")
	n.gone("q")
	n.wantExists("queues/V/q", false)
	if kills.Load() < 12 {
		n.Errorf("the operator was killed only %d times", kills.Load())
	}
}

// TestExampleOutlastsTheBroker is not parallel, as it stops the broker of all tests.
func TestExampleOutlastsTheBroker(t *testing.T) {
	n := newTenant(newVhost(t))
	n.editSecret("url: " + brokerURL())
	n.queue("kept", "")
	n.queue("deleted", "routingKey: other")
	n.publish("shop", "new", "precious")

	n.must(stopBroker())
	restart := sync.OnceValue(func() error { return startBroker(t) })
	defer func() { n.must(restart()) }()
	n.delete("deleted")
	n.must(n.tryQueue("added", "routingKey: other"))
	n.says("deleted", "cannot reach the broker")
	n.says("added", "cannot reach the broker")

	n.must(restart())
	n.ready("added")
	n.gone("deleted")
	n.ready("kept")
	n.wantExists("queues/V/deleted", false)
	n.consume("kept", "precious")
}
