// Package k8s holds the modules and the lookup of kubernetes.core and
// operator_sdk.util. They reach the cluster through the run's [kube.Session].
package k8s

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// Modules returns every module of the package.
func Modules() []*module.Module {
	return []*module.Module{
		objectModule(), infoModule(), scaleModule(), jsonPatchModule(), clusterInfoModule(),
		execModule(), copyModule(), logModule(), drainModule(), taintModule(), rollbackModule(),
		statusModule(), eventModule(), requeueModule(), metricModule(),
	}
}

// Lookups returns the k8s lookup.
func Lookups() []*module.Lookup {
	return []*module.Lookup{{
		Name: "kubernetes.core.k8s", Aliases: []string{"community.kubernetes.k8s"},
		Check: module.OptionIsPath("src"), Run: lookup,
	}}
}

// task is one call of a module, with the session that its arguments select.
type task struct {
	*module.Call
	session *kube.Session
	// warnings go into the result.
	warnings []string
	// bodies are those of its definitions that need no encoding.
	bodies map[bodyKey][]byte
}

func (t *task) warn(message string) { t.warnings = append(t.warnings, message) }

type action func(*task, context.Context) (*value.Dict, error)

// clusterModule makes a module that takes the connection's arguments besides its own.
func clusterModule(name string, run action, params ...[]module.Param) *module.Module {
	m := &module.Module{Name: name, Params: append(slices.Concat(params...), connectionParams...), CheckMode: true}
	if short, ok := strings.CutPrefix(name, "kubernetes.core."); ok {
		m.Aliases = []string{"community.kubernetes." + short}
	}
	m.Run = func(ctx context.Context, call *module.Call) (*value.Dict, error) {
		session, release, err := connect(ctx, call)
		if err != nil {
			return nil, err
		}
		defer release()
		t := &task{Call: call, session: session}
		result, err := run(t, ctx)
		if result != nil && t.warnings != nil {
			result.Set("warnings", value.Strings(t.warnings))
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = failf("certificate verify failed: %w", err)
		}
		if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
			result = with(result, refusal.ErrStatus.Message, module.ReplyKey)
		}
		return withRefusal(result, err), err
	}
	return m
}

// nameParams say which object is meant. Those named are required.
func nameParams(required ...string) []module.Param {
	params := []module.Param{
		{Name: "api_version", Aliases: []string{"api", "version"}, Type: module.Str, Default: "v1"},
		{Name: "kind", Type: module.Str},
		{Name: "name", Type: module.Str},
		{Name: "namespace", Type: module.Str},
	}
	for i := range params {
		params[i].Required = slices.Contains(required, params[i].Name)
	}
	return params
}

// resolve finds a kind on the server.
func (t *task) resolve(ctx context.Context, apiVersion, kind string) (*kube.Resource, error) {
	resource, err := t.session.Resolve(ctx, apiVersion, kind)
	if err != nil && kube.IsNoKind(err) {
		return nil, failf("Failed to find exact match for %s.%s by [kind, name, singularName, shortNames]: %w",
			apiVersion, kind, err)
	}
	return resource, err
}

// named returns the object that the name arguments point at, which must exist.
func (t *task) named(ctx context.Context) (kube.Ref, *kube.Object, error) {
	resource, err := t.resolve(ctx, t.Args.Str("api_version"), t.Args.Str("kind"))
	if err != nil {
		return kube.Ref{}, nil, err
	}
	ref := resource.Ref(t.Args.Str("namespace"), t.Args.Str("name"))
	object, err := t.mustGet(ctx, ref)
	return ref, object, err
}

// dry reports whether the task's writes are not stored.
func (t *task) dry() bool { return t.Check || t.session.DryRun() }

// failf is fmt.Errorf for messages that begin as Ansible's do, since roles match on those.
func failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// withRefusal adds what roles read in a rescue to the result of a refused request.
func withRefusal(result *value.Dict, err error) *value.Dict {
	if err == nil {
		return result
	}
	status := kube.HTTPStatus(err)
	if status == 0 {
		return result
	}
	result = result.Clone()
	result.Set("reason", http.StatusText(status))
	result.Set("status", int64(status))
	result.Set("error", int64(status))
	return result
}

// decode returns an object as a role sees it, and an empty dict for nil.
func decode(object *kube.Object) (*value.Dict, error) {
	if object == nil {
		return &value.Dict{}, nil
	}
	return decodeJSON(object.JSON)
}

func decodeJSON(data []byte) (*value.Dict, error) {
	decoded, err := pyjson.DecodeUnsafe(data)
	dict, _ := decoded.(*value.Dict)
	return dict, err
}

// encode returns a request's body.
func encode(v value.Value) ([]byte, error) { return pyjson.Append(make([]byte, 0, 1024), v) }

// text returns a scalar as a string, and "" for None.
func text(v value.Value) string {
	if v == nil {
		return ""
	}
	return value.Str(v)
}

// with returns a copy of dict that has the value at a path of keys.
func with(dict *value.Dict, v value.Value, path ...string) *value.Dict {
	if len(path) > 1 {
		inner, _ := dict.Dig(path[0]).(*value.Dict)
		v = with(inner, v, path[1:]...)
	}
	dict = dict.Clone()
	dict.Set(path[0], v)
	return dict
}

// selector joins the terms of a list argument.
func (t *task) selector(name string) string {
	var terms []string
	for _, term := range t.Args.List(name) {
		terms = append(terms, text(term))
	}
	return strings.Join(terms, ",")
}
