package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// maxName is AMQP's limit on a name or routing key, in bytes.
const maxName = 255

// path is an escaped path below /api/, perhaps with a query.
type path string

func (p path) join(segments ...string) path {
	for _, segment := range segments {
		p += "/" + path(url.PathEscape(segment))
	}
	return p
}

// locate returns the path that the arguments name within a collection.
func (t *task) locate(collection path, params ...string) (path, error) {
	for _, param := range params {
		name := t.Args.Str(param)
		if err := checkName(param, name); err != nil {
			return "", err
		}
		collection = collection.join(name)
	}
	return collection, nil
}

// checkName refuses what the broker would take for another name, or for none.
func checkName(param, name string) error {
	switch {
	case name == "", name == ".", name == "..":
		return fmt.Errorf("%s cannot be %q: the management API cannot address it", param, name)
	case strings.ContainsAny(name, "\r\n"):
		return fmt.Errorf("%s %q has a line break, which the broker would drop", param, name)
	}
	return checkShortString(param, name)
}

func checkShortString(param, text string) error {
	switch {
	case len(text) > maxName:
		return fmt.Errorf("%s has %d bytes, and the broker takes at most %d", param, len(text), maxName)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s %q is not UTF-8", param, text)
	}
	return nil
}

// refusal is an answer other than success.
type refusal struct {
	status int
	// kind and reason are empty unless the body is an error of RabbitMQ's.
	kind, reason string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the broker answered %d %s", r.status, http.StatusText(r.status))
	detail := cmp.Or(r.reason, r.kind)
	if detail != "" {
		text += ": " + detail
	}
	return text
}

// isMissing is false for a 404 that a proxy or another server made: that says nothing of the object.
func isMissing(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusNotFound && r.kind == "Object Not Found"
}

// send makes one request, and returns the decoded answer.
func (t *task) send(ctx context.Context, method string, to path, body *value.Dict) (value.Value, error) {
	address := net.JoinHostPort(strings.Trim(t.Args.Str("login_host"), "[]"), t.Args.Str("login_port"))
	request := web.Request{
		Connection: web.Connection{
			CAPath: t.Args.Str("ca_cert"), ClientCert: t.Args.Str("client_cert"), ClientKey: t.Args.Str("client_key"),
			Environment: t.Environment,
		},
		Method: method, URL: (&url.URL{Scheme: t.Args.Str("login_protocol"), Host: address}).String() + "/api/" + string(to),
		Username: t.Args.Str("login_user"), Password: t.Args.Str("login_password"), ForceBasicAuth: true,
		Redirects: "none", Timeout: module.Seconds(t.Args.Float("timeout")),
	}
	if body != nil {
		encoded, err := pyjson.Append(nil, body)
		if err != nil {
			return nil, err
		}
		request.Body, request.Header = encoded, http.Header{"Content-Type": {"application/json"}}
	}
	response, err := request.Do(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the broker at %s: %w", address, err)
	}
	defer response.Body.Close()
	data, err := web.ReadAll(ctx, response.Body)
	if err != nil {
		return nil, fmt.Errorf("read the answer of the broker at %s: %w", address, err)
	}
	// Many answers have no body, and those who need one check what they get.
	answer, _ := pyjson.Decode(data)
	if response.StatusCode/100 == 2 {
		return answer, nil
	}
	fields, _ := answer.(*value.Dict)
	refused := &refusal{status: response.StatusCode, kind: text(fields, "error"), reason: text(fields, "reason")}
	if refused.reason == "vhost_not_found" {
		return nil, fmt.Errorf("the vhost %q does not exist: %w", t.Args.Str("vhost"), refused)
	}
	return nil, refused
}

var errNotBroker = errors.New("the answer is not one of RabbitMQ's management API")

// get returns nil for an object that is not there.
func (t *task) get(ctx context.Context, at path) (*value.Dict, error) {
	answer, err := t.send(ctx, http.MethodGet, at, nil)
	if isMissing(err) {
		return nil, nil
	}
	if object, ok := answer.(*value.Dict); ok {
		return object, nil
	}
	return nil, cmp.Or(err, errNotBroker)
}

// list returns nothing for a collection whose parent is not there.
func (t *task) list(ctx context.Context, at path) ([]*value.Dict, error) {
	answer, err := t.send(ctx, http.MethodGet, at, nil)
	if isMissing(err) {
		return nil, nil
	}
	items, ok := value.Items(answer)
	if !ok {
		return nil, cmp.Or(err, errNotBroker)
	}
	objects := make([]*value.Dict, len(items))
	for i, item := range items {
		objects[i], _ = item.(*value.Dict)
	}
	return objects, nil
}

// write makes a change, or in check mode only notes it.
func (t *task) write(ctx context.Context, method string, to path, body *value.Dict) (err error) {
	if !t.Check {
		_, err = t.send(ctx, method, to, body)
	}
	t.changed = t.changed || err == nil
	return err
}

// remove deletes an object that was just seen. If somebody else was quicker, nothing has changed.
func (t *task) remove(ctx context.Context, at path) error {
	if err := t.write(ctx, http.MethodDelete, at, nil); !isMissing(err) {
		return err
	}
	return nil
}

// removeIfPresent is `state: absent` for an object that needs no guard.
func (t *task) removeIfPresent(ctx context.Context, at path) error {
	if live, err := t.get(ctx, at); live == nil {
		return err
	}
	return t.remove(ctx, at)
}

// text returns a field as text, and "" for one that is missing.
func text(object *value.Dict, name string) string {
	field := object.Dig(name)
	if field != nil {
		return value.Str(field)
	}
	return ""
}

// mapping returns a field that is a mapping, and an empty one for any other.
func mapping(object *value.Dict, name string) *value.Dict {
	if field, ok := object.Dig(name).(*value.Dict); ok {
		return field
	}
	return value.NewDict(0)
}
