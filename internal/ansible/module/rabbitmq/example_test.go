package rabbitmq_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExample(t *testing.T) {
	t.Parallel()
	together(t, each(map[string]func(*tenant){
		"lifecycle": lifecycle, "drift": drift, "admission": admission, "queue that was there": queueThatWasThere,
		"two namespaces": twoNamespaces, "two adopt at once": twoAdoptAtOnce, "wrong password": wrongPassword, "missing vhost": missingVhost,
		"plain user": plainUser,
	}))
}

// each gives every test a vhost and an operator of its own.
func each(tests map[string]func(*tenant)) map[string]func(*testing.T) {
	wrapped := map[string]func(*testing.T){}
	for name, test := range tests {
		wrapped[name] = func(t *testing.T) { test(newTenant(newVhost(t))) }
	}
	return wrapped
}

func lifecycle(n *tenant) {
	n.queue("q", `routingKey: a+b, arguments: {x-max-length: 10, x-single-active-consumer: "true", someNote: "{{ 1 }}"}`)
	n.wantFields("exchanges/V/shop", `"type":"topic"`, `"durable":true`)
	n.wantFields("queues/V/q", `"x-max-length":10`, `"x-single-active-consumer":true`, `"someNote":"{{ 1 }}"`, `"durable":true`)
	n.publish("shop", "a+b", "first")

	n.front.Take()
	n.api.Take()
	n.rerun("q")
	for _, write := range onlyWrites(append(n.front.Take(), n.api.Take()...)) {
		if !strings.Contains(write, "/events") {
			n.Errorf("a pass without drift sent %s", write)
		}
	}

	// Somebody else's bindings, of which one has the same exchange and key.
	n.do("POST", "bindings/V/e/shop/q/q", `{"routing_key": "a+b"}`)
	n.do("POST", "bindings/V/e/shop/q/q", `{"routing_key": "a b"}`)
	n.do("PUT", "exchanges/V/direct%2F1", `{"type": "direct"}`)
	for _, next := range [][2]string{{"shop", "x.#"}, {"shop", "{{ 1 }}"}, {"[1]", "[2]"}, {"True", ""}, {"direct/1", "a b"}} {
		n.edit("q", fmt.Sprintf("exchange: %q, routingKey: %q", next[0], next[1]))
		n.ready("q")
		if bound := n.bindings("q"); len(bound) != 3 || !strings.Contains(fmt.Sprint(bound), "{"+next[0]+" "+next[1]+" ") {
			n.Fatalf("after a change to %q the bindings are %q", next, bound)
		}
	}
	n.must(n.boundAs("q", "direct/1:a b", "shop:a b", "shop:a+b"))
	n.publish("direct/1", "a b", "second")
	n.consume("q", "first", "second")

	n.delete("q")
	n.gone("q")
	n.wantExists("queues/V/q", false)
	n.wantExists("exchanges/V/shop", true)
}

// drift waits for the watch's own period.
func drift(n *tenant) {
	n.queue("lost", "")
	n.queue("unbound", "")
	n.do("DELETE", "queues/V/lost", "")
	n.do("DELETE", "bindings/V/e/shop/q/unbound/"+url.PathEscape(n.bindings("unbound")[0].Name), "")
	n.eventually(func() error { return errors.Join(n.boundAs("lost", "shop:new"), n.boundAs("unbound", "shop:new")) })
	n.delete("lost")
	n.gone("lost")
	n.wantExists("queues/V/lost", false)
}

func admission(n *tenant) {
	refused := func(err error, cause string) {
		if n.Helper(); err == nil || !strings.Contains(err.Error(), cause) {
			n.Errorf("got %v, want a refusal that says %q", err, cause)
		}
	}
	refused(n.tryQueue("amq.q", ""), "amq.")
	for fields, cause := range map[string]string{
		"vhost: null": "Required", "exchange: null": "Required", `vhost: ""`: "at least 1", `vhost: ".."`: "cannot address",
		`exchange: "a\nb"`: "line break", "exchange: amq.mine": "built-in", "secretConfig: {other: x}": "name is required",
		"vhost: " + strings.Repeat("я", 128): "255 bytes", "routingKey: " + strings.Repeat("я", 128): "255 bytes",
		"type: quorum, durable: false": "durable", "arguments: {x-queue-type: quorum}": "spec.type", "arguments: {x-rmqqueue-v1: x}": "own mark",
	} {
		refused(n.tryQueue("bad", fields), cause)
	}
	n.queue("q", "exchange: amq.topic, routingKey: null, type: quorum, arguments: {x-max-length: 1}")
	n.must(n.boundAs("q", "amq.topic:#"))
	for fields, cause := range map[string]string{
		"vhost: other": "a queue cannot move", "secretConfig: {name: other}": "another broker", "secretConfig: {name: null}": "immutable",
		"type: stream": "cannot alter", "type: null": "cannot alter", "durable: false": "cannot alter",
		"arguments: null": "cannot alter", "arguments: {x-max-length: null, x-expires: 1}": "cannot alter",
	} {
		refused(n.tryPatch(rmqQueues, "q", "spec: {"+fields+"}"), cause)
	}
}

func queueThatWasThere(n *tenant) {
	n.do("PUT", "queues/V/q", `{"durable": true}`)
	n.publish("", "q", "theirs")
	n.must(n.tryQueue("q", "type: quorum, deletionPolicy: Delete"))
	n.says("q", "inequivalent arg 'x-queue-type'")
	n.delete("q")
	n.gone("q")

	n.queue("q", "deletionPolicy: Delete")
	n.publish("shop", "new", "ours")
	n.delete("q")
	n.gone("q")
	n.must(n.boundAs("q"))
	n.consume("q", "theirs", "ours")
}

func twoNamespaces(first *tenant) {
	second := newTenant(first.vhost)
	second.editSecret(fmt.Sprintf("url: http://localhost:%d/", broker.port))
	first.queue("q", "routingKey: first")
	first.must(second.tryQueue("q", "routingKey: second, deletionPolicy: Delete"))
	second.says("q", "owned by the RmqQueue "+first.ns+"/q")
	first.must(first.boundAs("q", "shop:first"))

	// The queue stays the first one's while it is missing, and that one's operator is away.
	first.crash(func() {
		first.do("DELETE", "queues/V/q", "")
		second.rerun("q")
		first.wantExists("queues/V/q", false)
	})
	first.eventually(func() error { return first.boundAs("q", "shop:first") })
	second.delete("q")
	second.gone("q")
	first.must(first.boundAs("q", "shop:first"))

	// What the first retains the second may use, and will not delete.
	first.must(second.tryQueue("q", "routingKey: second, deletionPolicy: Delete"))
	second.says("q", "owned by")
	first.edit("q", "deletionPolicy: Retain")
	first.delete("q")
	second.ready("q")
	first.must(first.boundAs("q", "shop:first", "shop:second"))
	second.delete("q")
	second.gone("q")
	first.must(first.boundAs("q", "shop:first"))
}

// twoAdoptAtOnce holds back each one's first binding until both have found the queue free.
func twoAdoptAtOnce(first *tenant) {
	second := newTenant(first.vhost)
	first.do("PUT", "queues/V/q", `{"durable": true}`)
	var once sync.Once
	met, waiting := make(chan struct{}), make(chan struct{})
	first.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			select {
			case waiting <- struct{}{}:
			case <-waiting:
			case <-met:
			case <-r.Context().Done():
			}
			once.Do(func() { close(met) })
		}
		next.ServeHTTP(w, r)
	})
	first.must(errors.Join(first.tryQueue("q", "routingKey: "+first.ns), second.tryQueue("q", "routingKey: "+second.ns)))
	first.eventually(func() error {
		owner, other := first, second
		if lacks(first.readiness("q"), "Ready=True") != nil {
			owner, other = second, first
		}
		return errors.Join(lacks(owner.readiness("q"), "Ready=True"), lacks(other.readiness("q"), "owned by"), first.boundAs("q", "shop:"+owner.ns))
	})
}

func wrongPassword(n *tenant) {
	const mistaken = "[1234567890]"
	n.editSecret(fmt.Sprintf("password: %q", mistaken))
	n.must(n.tryQueue("q", ""))
	n.says("q", "401")
	n.editSecret("url: amqp://127.0.0.1:" + portOf(n.front.Config.Host))
	n.says("q", "must be http://HOST:PORT")
	n.must(n.in(secrets).Delete(n.Context(), "login", metav1.DeleteOptions{}))
	n.says("q", "the Secret login does not exist")
	n.createSecret()
	n.ready("q")

	// With no period and no retry pending, only the Secret's change can start the run.
	n.must(n.tryPatch(rmqQueues, "q", "metadata: {annotations: {ansible.sdk.operatorframework.io/reconcile-period: 0s}}"))
	n.rerun("q")
	n.editSecret(fmt.Sprintf("password: %q", mistaken))
	n.says("q", "401")
	shown := n.dump(rmqQueues, n.ns)
	n.editSecret("password: " + password)
	n.ready("q")

	shown += n.log() + n.dump(events, n.ns)
	for _, secret := range []string{mistaken, password} {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(username + ":" + secret))} {
			if strings.Contains(shown, form) {
				n.Errorf("the log, an Event or status shows %q", form)
			}
		}
	}
}

func missingVhost(n *tenant) {
	n.do("DELETE", "vhosts/V", "")
	n.must(errors.Join(n.tryQueue("q", ""), n.tryQueue("brief", "")))
	n.says("brief", fmt.Sprintf("the vhost %q does not exist", n.name))
	n.delete("brief")
	n.gone("brief")
	n.do("PUT", "vhosts/V", "")
	n.ready("q")
}

// plainUser is no administrator, and has a password that a template could mistake for a mapping.
func plainUser(n *tenant) {
	const secret = `{"a": '{{ b }}'}`
	n.do("PUT", "users/"+n.ns, fmt.Sprintf(`{"tags": "management", "password": %q}`, secret))
	n.do("PUT", "permissions/V/"+n.ns, `{"configure": ".*", "write": ".*", "read": ".*"}`)
	n.editSecret(fmt.Sprintf("username: %s, password: %q", n.ns, secret))
	n.must(n.tryQueue("misplaced", "vhost: nowhere"))
	n.says("misplaced", `the vhost "nowhere" does not exist`)
	name := strings.Repeat("q", 253)
	n.queue(name, "type: quorum")
	n.delete(name)
	n.gone(name)
	n.wantExists("queues/V/"+name, false)
}
