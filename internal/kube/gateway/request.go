package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/kube"
)

// objectPath gives a group, version, namespace, resource and name. A subresource may follow the name.
var objectPath = regexp.MustCompile(
	`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+)(?:/.*)?)?$`)

// maxPosted is above the server's own limit on a request's body.
const maxPosted = 8 << 20

type sessionKey struct{}

// serve passes on a request of a run's process. It uses only what a session allows beside the run.
func serve(w http.ResponseWriter, r *http.Request, session *kube.Session, next http.Handler) {
	if err := session.Owner().Permit(); err != nil && r.Method != http.MethodGet {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), sessionKey{}, session))
	ref, err := target(r, session)
	switch {
	case err != nil || ref.Resource == nil:
	case ref.Name != "":
		session.UsedOutside(ref)
	case r.Method == http.MethodPost:
		err = markPosted(r, session, ref)
	}
	if err != nil {
		noteAnswer(r, http.StatusBadGateway)
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	next.ServeHTTP(w, r)
}

// target returns the object or collection that a request is for. It has no Resource if there is none.
func target(r *http.Request, session *kube.Session) (kube.Ref, error) {
	parts := objectPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return kube.Ref{}, nil
	}
	resource, err := session.Cluster().Resolve(r.Context(), path.Join(parts[1], parts[2]), parts[4])
	if err == nil {
		return resource.Ref(parts[3], parts[5]), nil
	}
	// What goes wrong with any request but a creation is for the server to say.
	if kube.IsNoKind(err) || r.Method != http.MethodPost {
		err = nil
	}
	return kube.Ref{}, err
}

// noteAnswer keeps a run from pruning after a refusal, which `|| true` hides from its task.
// That an object is missing, or is there already, is an answer.
func noteAnswer(r *http.Request, status int) {
	session, ok := r.Context().Value(sessionKey{}).(*kube.Session)
	answered := status < http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusConflict
	if ok && !answered && objectPath.MatchString(r.URL.Path) {
		session.Recorder().Doubt(fmt.Sprintf("the server refused a command's request (HTTP %d)", status))
	}
}

// markPosted puts the owner's marks on the object that a request creates.
func markPosted(r *http.Request, session *kube.Session, collection kube.Ref) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxPosted))
	if err != nil {
		return err
	}
	marked, err := postedJSON(body, r.Header.Get("Content-Type"))
	if err == nil {
		marked, err = session.Marked(collection, marked)
	}
	// What cannot be read is left for the server to refuse.
	if err == nil {
		body = marked
		r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return nil
}

func postedJSON(body []byte, contentType string) ([]byte, error) {
	switch contentType {
	case runtime.ContentTypeYAML:
		return yaml.YAMLToJSON(body)
	case runtime.ContentTypeProtobuf:
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err != nil {
			return nil, err
		}
		return json.Marshal(object)
	}
	return body, nil
}
