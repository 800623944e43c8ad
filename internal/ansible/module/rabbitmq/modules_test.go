package rabbitmq_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/rabbitmq"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/pki"
	"github.com/reeve/reeve/internal/testenv"
)

const playbook = `
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/community.rabbitmq.rabbitmq: {login_host: 127.0.0.1, login_port: %s, login_user: %s, login_password: %s, vhost: "{{ vhost }}"}
  tasks:
    - community.rabbitmq.rabbitmq_%s
`

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// run runs one task, written without the "rabbitmq_" of its module.
func (v *vhost) run(task string, check bool) *play.Result {
	v.Helper()
	dir := v.TempDir()
	v.must(os.WriteFile(filepath.Join(dir, "play.yml"), fmt.Appendf(nil, playbook, portOf(v.front.Config.Host), username, password, task), 0o600))
	waits, open := 0, 0
	ctx := module.WithRun(v.Context(), &module.Run{Waiting: func() func() {
		waits, open = waits+1, open+1
		return func() { open-- }
	}})
	engine := play.NewEngine(play.Settings{Root: dir}, core.Plugins(), play.Plugins{Modules: rabbitmq.Modules()})
	result := engine.Playbook("play.yml").Run(ctx, play.Options{Check: check, ExtraVars: value.DictOf("vhost", v.name)})
	if open != 0 || waits == 0 && !result.Failed() {
		v.Errorf("%s told the host of %d waits, and left %d open", task, waits, open)
	}
	return result
}

// step checks what a task reports, and that it writes only if it reports a change.
func (v *vhost) step(task string, check, changed bool) {
	v.Helper()
	v.front.Take()
	result := v.run(task, check)
	if result.Failed() {
		v.Fatalf("%s: %v", task, result.Failures[0])
	}
	writes := onlyWrites(v.front.Take())
	if result.Recap.Changed == 1 != changed || len(writes) > 0 != (changed && !check) {
		v.Fatalf("%s (check mode: %v) reported %+v and wrote %q; want changed: %v", task, check, result.Recap, writes, changed)
	}
}

// changes checks that a task would change something, that it does, and that it then has nothing to do.
func (v *vhost) changes(task string) {
	v.Helper()
	v.step(task, true, true)
	v.step(task, false, true)
	v.keeps(task)
}

func (v *vhost) keeps(task string) {
	v.Helper()
	v.step(task, true, false)
	v.step(task, false, false)
}

func (v *vhost) refuses(task string, parts ...string) {
	v.Helper()
	result := v.run(task, false)
	if !result.Failed() {
		v.Fatalf("%s did not fail", task)
	}
	v.must(lacks(result.Failures[0].Msg, parts...))
}

func TestQueue(t *testing.T) {
	v := newVhost(t)
	for _, name := range []string{"a+b", "a b", "c?d", "a/b", "a%zz", "x.#", "очередь"} {
		v.changes(fmt.Sprintf("queue: {name: %q}", name))
		v.publish("", name, "hello")
		v.refuses(fmt.Sprintf("queue: {name: %q, state: absent}", name), "not empty")
		v.changes(fmt.Sprintf("queue: {name: %q, state: absent, force: true}", name))
		v.wantExists("queues/V/"+url.PathEscape(name), false)
	}

	const settings = `name: q, max_length: 5, message_ttl: 1, dead_letter_exchange: "", arguments: {x-message-ttl: "90000", x-single-active-consumer: "True"`
	v.changes("queue: {" + settings + ", note: kept}}")
	v.wantFields("queues/V/q", `"x-max-length":5`, `"x-message-ttl":90000`, `"x-dead-letter-exchange":""`, `"x-single-active-consumer":true`, `"durable":true`)
	v.publish("", "q", "kept")
	v.keeps("queue: {" + settings + "}}")
	v.refuses("queue: {"+settings+", note: other}}", "its note is 'kept', not 'other'")
	v.refuses("queue: {"+settings+"}, durable: false}", "inequivalent arg 'durable'")
	v.refuses("queue: {name: q}", "a different queue", "inequivalent arg")
	v.consume("q", "kept")

	v.changes("queue: {name: typed, arguments: {x-queue-type: quorum}}")
	v.keeps("queue: {name: typed}")
	v.refuses("queue: {name: typed, arguments: {x-queue-type: classic}}", "inequivalent arg 'x-queue-type'")
	if !v.run("queue: {name: typed, arguments: {x-queue-type: classic}}", true).Failed() {
		t.Error("check mode overlooked another queue type")
	}
}

func TestBadInput(t *testing.T) {
	v := newVhost(t)
	for task, cause := range map[string]string{
		`queue: {name: ""}`:                                          "cannot address",
		`queue: {name: "..", state: absent}`:                         "cannot address",
		`vhost: {name: "a\nb", vhost: null, state: absent}`:          "line break",
		`exchange: {name: ` + strings.Repeat("я", 128) + `}`:         "256 bytes",
		`queue: {name: q, arguments: {x-max-length: many}}`:          "x-max-length must be of type int",
		`queue: {name: q, vhost: nowhere}`:                           `the vhost "nowhere" does not exist`,
		`queue: {name: q, state: absent, login_password: mistaken}`:  "401 Unauthorized",
		`binding: {name: amq.topic, dest: nothing, type: queue}`:     "nothing",
		`policy: {name: p}`:                                          "pattern, tags",
		`user: {name: u, login_host: null}`:                          "login_host is required",
		`user: {name: u, permissions: [{vhost: /, read: .*}]}`:       "permissions[0]",
		`user: {name: ` + username + `, password: any, force: true}`: "login_user",
	} {
		v.refuses(task, cause)
	}
}

func TestExchangeAndBindings(t *testing.T) {
	v := newVhost(t)
	v.changes("exchange: {name: e/1, type: topic, arguments: {alternate-exchange: spare}}")
	v.wantFields("exchanges/V/e%2F1", `"type":"topic"`, `"durable":true`)
	v.refuses("exchange: {name: e/1, type: fanout, arguments: {alternate-exchange: spare}}", "inequivalent arg 'type'")
	v.refuses("exchange: {name: e/1, type: topic}", "inequivalent arg 'alternate-exchange'")
	v.changes("queue: {name: q}")

	bind := func(key, more string) string {
		return fmt.Sprintf("binding: {src: e/1, dest: q, type: queue, routing_key: %q, %s}", key, more)
	}
	keys := []string{"", ".", "a+b", "a b", "a~b", "x.#"}
	for _, key := range keys {
		v.changes(bind(key, ""))
	}
	v.publish("e/1", "x.y.z", "routed")
	v.consume("q", "routed")
	v.changes(bind("a b", "arguments: {x: 1}"))
	v.changes(bind("a b", `arguments: {x: "1"}`))
	v.changes(bind("a b", "arguments: {x: 1}, state: absent"))
	v.keeps(bind("a b", `arguments: {x: "1"}`))
	v.changes(bind("a b", `arguments: {x: "1"}, state: absent`))
	for i, key := range keys {
		v.changes(bind(key, "state: absent"))
		if left := v.bindings("q"); len(left) != len(keys)-i-1 {
			t.Fatalf("after unbinding %q there are %v", key, left)
		}
	}

	v.changes("binding: {src: amq.topic, dest: e/1, type: exchange}")
	v.changes("binding: {src: amq.topic, dest: e/1, type: exchange, state: absent}")
	v.changes("exchange: {name: e/1, state: absent}")
}

func TestVhostAndPolicy(t *testing.T) {
	v := newVhost(t)
	v.changes("vhost: {state: absent}")
	v.changes("vhost: {}")
	v.do("PUT", "vhosts/V", `{"description": "kept", "tags": "one,two", "default_queue_type": "quorum"}`)
	v.changes("vhost: {tracing: true}")
	v.wantFields("vhosts/V", `"tracing":true`, `"description":"kept"`, `"tags":["one","two"]`, `"default_queue_type":"quorum"`)
	v.changes("vhost: {}")

	v.changes(`policy: {name: p/1, pattern: ^q, tags: {max-length: "5", overflow: reject-publish}, priority: "2"}`)
	v.wantFields("policies/V/p%2F1", `"max-length":5`, `"priority":2`, `"apply-to":"all"`)
	v.changes(`policy: {name: p/1, pattern: ^q, tags: max-length=5, priority: 2}`)
	v.changes(`policy: {name: p/1, pattern: ^q, tags: max-length=5, priority: 2, apply_to: queues}`)
	v.changes(`policy: {name: p/1, state: absent}`)
}

func TestUser(t *testing.T) {
	v := newVhost(t)
	name := "u/" + rand.Text()
	at := "users/" + url.PathEscape(name)
	user := func(args string) string { return fmt.Sprintf("user: {name: %s, %s}", name, args) }
	login := func(secret string) string {
		return fmt.Sprintf("queue: {name: q, state: absent, login_user: %s, login_password: %s}", name, secret)
	}
	v.changes(user(`password: first, tags: "monitoring, management", read_priv: .*`))
	v.keeps(user(`password: second, tags: "management,monitoring", read_priv: .*`))
	v.changes(user(`tags: management, read_priv: .*`))
	v.keeps(login("first"))
	v.changes(user(`password: second, update_password: always, tags: management, read_priv: .*`))
	v.keeps(login("second"))
	v.refuses(login("first"), "401")

	v.changes(user(`tags: management, vhost: /, write_priv: a`))
	v.wantFields(at+"/permissions", `"write":"a"`, `"read":".*"`)
	v.changes(user(`permissions: [{vhost: /, write_priv: b}], topic_permissions: [{write_priv: c}, {exchange: amq.direct}]`))
	v.wantExists("permissions/V/"+url.PathEscape(name), false)
	v.changes(user(`permissions: [{vhost: /, write_priv: b}], topic_permissions: [{write_priv: c}]`))
	v.keeps(user(`permissions: [{vhost: /, write_priv: b}]`))
	v.wantFields(at+"/topic-permissions", `"write":"c"`)

	v.step(user(`password: third, tags: management, force: true`), false, true)
	v.keeps(login("third"))
	v.changes(user("state: absent"))
}

func TestAbsentLosesNoMessage(t *testing.T) {
	t.Parallel()
	const remove = "queue: {name: q, state: absent}"
	queue := func(t *testing.T, kind string) *vhost {
		v := newVhost(t)
		v.do("PUT", "queues/V/q", `{"durable": true, "arguments": {"x-queue-type": "`+kind+`"}}`)
		return v
	}
	// A new queue has no count at first, and a stream that is counted while its log opens seems to hold one message.
	countedEmpty := func(v *vhost, more ...string) {
		testenv.Eventually(v, func() error { return lacks(string(v.do("GET", "queues/V/q", "")), append(more, `"messages":0`)...) })
	}
	tests := map[string]func(*testing.T){"quorum published to at the last moment": func(t *testing.T) {
		v := queue(t, "quorum")
		countedEmpty(v, `"consumers":0`)
		var looks atomic.Int32
		v.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/status") && looks.Add(1) == 2 {
				v.publish("", "q", "late")
			}
			next.ServeHTTP(w, r)
		})
		v.refuses("queue: {name: q, state: absent, statistics_lag: 0}", "used a moment ago")
		v.consume("q", "late")
	}}
	// With this parameter the broker answers as one whose statistics are off.
	withoutStatistics := func(v *vhost) *vhost {
		v.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			query := r.URL.Query()
			query.Set("disable_stats", "true")
			r.URL.RawQuery = query.Encode()
			next.ServeHTTP(w, r)
		})
		return v
	}
	tests["quorum without statistics"] = func(t *testing.T) {
		v := withoutStatistics(queue(t, "quorum"))
		v.publish("", "q", "hello")
		v.refuses(remove, "not empty")
		v.wantExists("queues/V/q", true)
	}
	tests["empty quorum without statistics"] = func(t *testing.T) {
		v := withoutStatistics(queue(t, "quorum"))
		countedEmpty(v)
		v.step(remove, false, true)
		v.wantExists("queues/V/q", false)
	}
	tests["stream without statistics"] = func(t *testing.T) {
		withoutStatistics(queue(t, "stream")).refuses(remove, "statistics are off")
	}
	for _, kind := range []string{"classic", "quorum", "stream"} {
		tests[kind+" empty"] = func(t *testing.T) {
			v := queue(t, kind)
			if kind != "classic" {
				countedEmpty(v, `"consumers":0`)
			}
			v.step(remove, false, true)
			v.wantExists("queues/V/q", false)
			v.keeps(remove)
		}
		tests[kind+" just published to"] = func(t *testing.T) {
			v := queue(t, kind)
			v.publish("", "q", "hello")
			v.refuses(remove, "not empty")
			v.wantExists("queues/V/q", true)
		}
		tests[kind+" with a consumer"] = func(t *testing.T) {
			v := queue(t, kind)
			channel := v.channel()
			v.must(channel.Qos(1, 0, false))
			_, err := channel.Consume("q", "", false, false, false, false, nil)
			v.must(err)
			if kind == "stream" {
				countedEmpty(v)
			}
			v.refuses(remove, "in use")
		}
	}
	together(t, tests)
}

func TestOnlyTheBrokersOwnAnswerCounts(t *testing.T) {
	v := newVhost(t)
	for cause, answer := range map[string]http.HandlerFunc{
		"404 Not Found":         http.NotFound,
		"not one of RabbitMQ's": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"302 Found":             func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"timed out":             func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		v.front.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { answer(w, r) })
		timeout := "30"
		if cause == "timed out" {
			timeout = "0.1"
		}
		v.refuses("queue: {name: q, state: absent, timeout: "+timeout+"}", cause)
	}
}

func TestTLSConnectionIsReused(t *testing.T) {
	v := newVhost(t)
	authority, err := pki.NewAuthority("test")
	v.must(err)
	pair, err := authority.Issue("either end")
	v.must(err)
	dir := t.TempDir()
	v.must(pair.Write(dir+"/cert", dir+"/key"))
	v.must(os.WriteFile(dir+"/ca", authority.Cert, 0o600))
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	v.must(err)

	server := httptest.NewUnstartedServer(v.front)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(authority.Cert)
	var connections atomic.Int32
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()

	queue := "queue: {name: q, login_protocol: https, login_port: " + portOf(server.URL)
	v.changes(queue + fmt.Sprintf(", ca_cert: %[1]s/ca, client_cert: %[1]s/cert, client_key: %[1]s/key}", dir))
	if got := connections.Load(); got != 1 {
		t.Errorf("four runs made %d connections, want 1", got)
	}
	v.refuses(queue+"}", "certificate")
	v.refuses(queue+", ca_cert: "+dir+"/ca}", "cannot reach the broker")
}
