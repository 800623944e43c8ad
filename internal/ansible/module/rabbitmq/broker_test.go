package rabbitmq_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/testenv"
)

// The login of the example's broker.sh.
const username, password = "demo", "only-on-loopback"

// broker is the one that all tests share. Each has a vhost of its own.
var broker struct {
	once sync.Once
	err  error
	port int
	dir  string
	stop func() error
}

type mainWithBroker struct{ *testing.M }

func (m mainWithBroker) Run() int {
	status := m.M.Run()
	if err := errors.Join(stopBroker(), os.RemoveAll(broker.dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

func TestMain(m *testing.M) { testenv.Main(mainWithBroker{m}) }

func exampleDir(t *testing.T) string {
	return filepath.Join(testenv.Root(t), "examples", "rabbitmq-queue")
}

// startBroker keeps the broker for as long as a pipe is open, so that it ends even if this process is killed.
func startBroker(t *testing.T) error {
	keeper := exec.Command("sh", "-c", `trap '' INT PIPE; "$0" start && cat; "$0" stop`, filepath.Join(exampleDir(t), "broker.sh"))
	keeper.Env = append(os.Environ(), fmt.Sprint("BROKER_PORT=", broker.port), "BROKER_DIR="+broker.dir)
	var stderr bytes.Buffer
	keeper.Stderr = &stderr
	input, inErr := keeper.StdinPipe()
	output, outErr := keeper.StdoutPipe()
	if err := errors.Join(inErr, outErr, keeper.Start()); err != nil {
		return err
	}
	broker.stop = func() error {
		_ = input.Close()
		return keeper.Wait()
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		err = stopBroker()
		log, _ := os.ReadFile(filepath.Join(broker.dir, "broker.log"))
		return errors.Join(fmt.Errorf("%s%s", &stderr, log), err)
	}
	return nil
}

func stopBroker() (err error) {
	if broker.stop != nil {
		err, broker.stop = broker.stop(), nil
	}
	return err
}

// freePorts finds four in a row, below those that the system hands out.
func freePorts() int {
	for port := 20000 + 4*(os.Getpid()%2000); ; port += 4 {
		if !slices.ContainsFunc([]int{port, port + 1, port + 2, port + 3}, isTaken) {
			return port
		}
	}
}

func isTaken(port int) bool {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	return err != nil || listener.Close() != nil
}

// vhost is a test's part of the broker. Its name needs escaping.
type vhost struct {
	*testing.T
	name string
	// front is the way to the management API for the code under test.
	front *testenv.Proxy
}

func newVhost(t *testing.T) *vhost {
	testenv.Program(t, "rabbitmq-server")
	broker.once.Do(func() {
		broker.port = freePorts()
		if broker.dir, broker.err = os.MkdirTemp("", "reeve-broker-"); broker.err == nil {
			broker.err = startBroker(t)
		}
	})
	v := &vhost{T: t, name: "a/b +%" + rand.Text()[:6]}
	v.must(broker.err)
	v.front = testenv.NewProxy(t, &rest.Config{Host: brokerURL()})
	v.do("PUT", "vhosts/V", "")
	return v
}

func brokerURL() string { return fmt.Sprint("http://127.0.0.1:", broker.port) }

func (v *vhost) must(err error) {
	if v.Helper(); err != nil {
		v.Fatal(err)
	}
}

// call makes a request as the administrator. A segment V in path stands for the vhost.
func (v *vhost) call(method, path, body string) (status int, answer []byte) {
	v.Helper()
	path = strings.Replace(path, "/V", "/"+url.PathEscape(v.name), 1)
	request, err := http.NewRequest(method, brokerURL()+"/api/"+path, strings.NewReader(body))
	v.must(err)
	request.SetBasicAuth(username, password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	v.must(err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	v.must(err)
	return response.StatusCode, answer
}

func (v *vhost) do(method, path, body string) []byte {
	v.Helper()
	status, answer := v.call(method, path, body)
	if status/100 != 2 {
		v.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

func (v *vhost) has(path string) bool {
	status, _ := v.call("GET", path, "")
	return status == http.StatusOK
}

func (v *vhost) wantExists(path string, want bool) {
	if v.Helper(); v.has(path) != want {
		v.Fatalf("%s exists: %v, want %v", path, !want, want)
	}
}

// wantFields checks that an object's JSON has every part.
func (v *vhost) wantFields(path string, parts ...string) {
	v.Helper()
	v.must(lacks(string(v.do("GET", path, "")), parts...))
}

func lacks(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in %q", part, text)
		}
	}
	return nil
}

type binding struct {
	Source string
	Key    string `json:"routing_key"`
	Name   string `json:"properties_key"`
}

func (v *vhost) bindings(queue string) (bindings []binding) {
	v.Helper()
	if status, answer := v.call("GET", "queues/V/"+url.PathEscape(queue)+"/bindings", ""); status == http.StatusOK {
		v.must(json.Unmarshal(answer, &bindings))
	}
	return slices.DeleteFunc(bindings, func(b binding) bool { return b.Source == "" })
}

// boundAs compares a queue's bindings with a sorted list of "exchange:key".
func (v *vhost) boundAs(queue string, want ...string) error {
	var got []string
	for _, b := range v.bindings(queue) {
		got = append(got, b.Source+":"+b.Key)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		return fmt.Errorf("%s is bound as %q, want %q", queue, got, want)
	}
	return nil
}

func onlyWrites(requests []string) []string {
	return slices.DeleteFunc(requests, func(request string) bool { return strings.HasPrefix(request, "GET ") })
}

// channel is an AMQP channel with publisher confirms.
func (v *vhost) channel() *amqp.Channel {
	v.Helper()
	connection, err := amqp.DialConfig(fmt.Sprintf("amqp://%s:%s@127.0.0.1:%d", username, password, broker.port+1), amqp.Config{Vhost: v.name})
	v.must(err)
	v.Cleanup(func() { _ = connection.Close() })
	channel, err := connection.Channel()
	v.must(err)
	v.must(channel.Confirm(false))
	return channel
}

// publish returns once the broker has confirmed the message.
func (v *vhost) publish(exchange, key, body string) {
	v.Helper()
	confirmation, err := v.channel().PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent})
	if v.must(err); !confirmation.Wait() {
		v.Fatalf("the broker did not confirm %q", body)
	}
}

// take gets the next message without leaving a consumer, and does not acknowledge it.
func (v *vhost) take(queue, want string) (message amqp.Delivery) {
	v.Helper()
	channel := v.channel()
	testenv.Eventually(v, func() error {
		var ok bool
		var err error
		message, ok, err = channel.Get(queue, false)
		if v.must(err); !ok {
			return fmt.Errorf("%s does not hold %q", queue, want)
		}
		return nil
	})
	if string(message.Body) != want {
		v.Fatalf("%s holds %q, want %q", queue, message.Body, want)
	}
	return message
}

func (v *vhost) consume(queue string, bodies ...string) {
	v.Helper()
	for _, body := range bodies {
		v.must(v.take(queue, body).Ack(false))
	}
}

// together runs subtests at once, however few cores there are: they mostly wait for the broker's statistics.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
